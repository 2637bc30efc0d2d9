"""Pretrained transformers, frozen: as a baseline, an encoder, contextual words or a tagger of names."""
