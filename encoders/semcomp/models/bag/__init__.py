"""Encoders that ignore word order."""
