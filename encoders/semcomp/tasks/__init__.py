"""Losses with their metrics."""
