"""Compiled `encode` on a CPU, for the encoders of the shipped embedders."""
