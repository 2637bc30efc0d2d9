"""Encoders that can rebuild their input."""
