"""The model folder and its card, references to models, loading, and migrations."""
