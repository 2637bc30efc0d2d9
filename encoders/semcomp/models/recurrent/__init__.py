"""Encoders that compose along the chain of words."""
