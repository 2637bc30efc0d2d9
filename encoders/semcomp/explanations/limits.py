"""How much work an explanation takes. A server reads these without PyTorch."""

BUDGET = 24_576
"""About the most tokens that a model reads to explain one text."""
FEWEST_TRIALS = 24


def document_trials(tokens: int) -> int:
    """How many lines of a document of so many tokens are left out, one at a time."""
    return min(max(120_000 // tokens, 4), 12)


def cost(tokens: int) -> int:
    """About how many tokens are read to explain a text of so many."""
    return min(3 * tokens * tokens, BUDGET) + 4 * tokens
