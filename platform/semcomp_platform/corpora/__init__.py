"""Readers that turn a corpus's files into examples."""
