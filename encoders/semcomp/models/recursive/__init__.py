"""Encoders that compose along a tree."""
