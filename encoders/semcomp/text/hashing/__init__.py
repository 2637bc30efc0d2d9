"""The hashes that find a text's copies, and a test set's overlap with training."""
