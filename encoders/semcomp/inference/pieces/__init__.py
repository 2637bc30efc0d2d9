"""Cutting words into pieces, which `WordPieces` and its stored form share."""
