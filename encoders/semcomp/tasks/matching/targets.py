"""The scores that edited sentences should get, by rule."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from semcomp.text.english import FUNCTION_WORDS

IDENTICAL, PARAPHRASE = 1.0, 0.97
SYNONYM = 0.03
"""What each synonym takes off."""
CHANGED = 0.2, 0.6
"""The score of a sentence whose meaning has changed, if it kept none of its content words in place, and if all."""
BY_KIND = dict.fromkeys(("roles", "swap", "negation", "antonym"), (0.15, 0.48))
BY_KIND |= {"substitute": (0.15, 0.68), "omission": (0.45, 0.8)}
"""Likewise, for the kinds of change that matter more or less than the others."""


def content_words(tokens: Sequence[str]) -> list[str]:
    return [token for token in tokens if token.isalnum() and token not in FUNCTION_WORDS]


def kept_share(first: Sequence[str], second: Sequence[str]) -> float:
    """The share of their content words that the two have in common, and in the same order."""
    return SequenceMatcher(None, content_words(first), content_words(second), autojunk=False).ratio()


def edited_score(first: Sequence[str], second: Sequence[str], ends: tuple[float, float] = CHANGED) -> float:
    return ends[0] + (ends[1] - ends[0]) * kept_share(first, second)
