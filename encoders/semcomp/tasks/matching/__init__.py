"""Learning to compare two texts word by word."""
