"""Why a model said what it did of a text, by leaving parts of the text out."""
