"""Corpora that read a user's own tables."""
