"""Encoders that compose windows of words."""
