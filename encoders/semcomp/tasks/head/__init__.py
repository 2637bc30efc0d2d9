"""A linear head on an embedder's vectors and on n-grams, which chooses its own hyperparameters."""
