"""The stems that the forms of a word share, in a corpus that is not in English."""

from collections.abc import Callable
from functools import lru_cache

from semcomp.features.languages import Shares
from semcomp.features.terms import Terms
from semcomp.text.segmentation import has_unspaced, words

MOSTLY = 0.9
"""The share of a corpus that makes it English, or of a vocabulary that makes it Latin."""
LONGEST_STEM = 6
"""Cutting a stem here mends what a stemmer misses in a word without its accents, and stands in where there is none."""


def is_english(languages: Shares) -> bool:
    return languages.get("en", 0) >= MOSTLY or not languages


@lru_cache(4)
def stemmer(*languages: tuple[str, float]) -> Callable[[str], str | None]:
    """For a corpus with these shares. A number, a mark or a token of an unspaced script has no stem."""
    terms = Terms(dict(languages))
    latin_is_english = terms.languages["LATIN"][0] == "en"

    def stem(word: str) -> str | None:
        if words(word) != [word] or has_unspaced(word) or any(map(str.isdigit, word)):
            return None
        return terms.stem(word)[: None if latin_is_english and word.isascii() else LONGEST_STEM]

    return stem
