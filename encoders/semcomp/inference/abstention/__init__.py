"""Telling the texts that a model cannot read, so that it gives them no answer."""
