"""Tokens, vocabularies and word vectors."""
