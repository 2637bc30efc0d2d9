"""`semcomp dedupe`: marking the rows of a table that say what an earlier row says."""
