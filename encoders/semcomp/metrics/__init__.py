"""Each metric once, which way it points, and error analysis."""
