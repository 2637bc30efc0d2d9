"""The place of the HTTP service; it has no routes yet."""
