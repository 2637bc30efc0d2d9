"""Lexical resources: WordNet, sentiment and phrase lexicons, and morphemes."""
