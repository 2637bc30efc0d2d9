"""Dependency parses of English, and edits of them that keep or change the meaning."""
