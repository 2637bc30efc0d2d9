"""The head of a table that is too large for one process: the steps that workers take, a file at a time."""
