"""Comparing two texts word by word, with no PyTorch."""
