"""The parts of two long texts around their differences. A matcher learns from sentences, and among hundreds of words
that agree it may overlook one "not"."""

from collections.abc import Sequence

CONTEXT = 10
"""The tokens that are kept on each side of a difference."""
SHORTEST = 48
"""Unless both texts have more tokens, they have no excerpts."""


def _windows(tokens: Sequence[str]) -> list[tuple[str, ...]]:
    padded = (*[""] * CONTEXT, *tokens, *[""] * CONTEXT)
    return [padded[place : place + 2 * CONTEXT + 1] for place in range(len(tokens))]


def excerpts(first: Sequence[str], second: Sequence[str]) -> list[list[str]]:
    """Each text without the tokens that the other has too, among the same neighbours.

    There are none if that would leave all of both texts, or nothing of one.
    """
    windows = _windows(first), _windows(second)
    shared = set(windows[0]).intersection(windows[1])
    left = [[window[CONTEXT] for window in side if window not in shared] for side in windows]
    return left if shared and all(left) else []
