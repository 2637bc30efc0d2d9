"""Word vectors that are composed from characters, pieces or morphemes."""
