"""Models that find a sentence's syntax."""
