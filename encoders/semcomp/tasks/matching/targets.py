"""The scores that edited sentences should get, by rule."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from semcomp.text.edits.english import FUNCTION_WORDS

IDENTICAL, PARAPHRASE = 1.0, 0.97
SYNONYM = 0.025
"""What each synonym takes off."""
CHANGED = 0.12, 0.62
"""The score of a sentence whose meaning has changed, if it kept none of its content words in place, and if all."""
BY_KIND = dict.fromkeys(("roles", "voice", "swap", "negation", "antonym"), (0.12, 0.5))
BY_KIND |= {"omission": (0.3, 0.82), "overlap": (0.3, 0.82), "number": (0.2, 0.66)}
"""Likewise, for the kinds of change that matter more or less than the others."""


def content_words(tokens: Sequence[str]) -> list[str]:
    return [token for token in tokens if token.isalnum() and token not in FUNCTION_WORDS]


def kept_share(first: Sequence[str], second: Sequence[str]) -> float:
    """The share of their content words that the two have in common, and in the same order."""
    return SequenceMatcher(None, content_words(first), content_words(second), autojunk=False).ratio()


def edited_score(first: Sequence[str], second: Sequence[str], ends: tuple[float, float] = CHANGED) -> float:
    return ends[0] + (ends[1] - ends[0]) * kept_share(first, second)
