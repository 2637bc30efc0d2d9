"""`semcomp predict`: labelling the rows of a table."""
