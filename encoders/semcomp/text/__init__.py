"""Normalisation, tokenizers and their compiled scanners, passages, and the hashes that find copies."""
