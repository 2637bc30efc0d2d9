"""Embedding a file of texts into a folder of Parquet."""
