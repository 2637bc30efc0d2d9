"""Corpora, shards, training runs and batch embedding on Ray."""
