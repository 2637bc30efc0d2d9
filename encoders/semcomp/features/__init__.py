"""Sparse features of text: n-grams, TF-IDF and keyword terms."""
