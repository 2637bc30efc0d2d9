"""Encoders that read the two sentences of a pair together, with attention between them."""
