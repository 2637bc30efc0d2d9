"""`semcomp index`: from a source to an index, and again whenever the source changes."""
