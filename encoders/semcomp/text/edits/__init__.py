"""Edits of a text, for contrasts and for noise."""
