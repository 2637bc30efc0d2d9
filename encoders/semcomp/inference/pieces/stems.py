"""The stems that the forms of a word share, in a corpus that is not in English."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from semcomp.inference.pieces.vocabulary import PieceVocabulary
from semcomp.io.files import read_json
from semcomp.structure.trees import Indices
from semcomp.text.rare_words import hashed_row
from semcomp.text.segmentation import has_unspaced, words
from semcomp.text.tokenizers.basic import INSIDE

if TYPE_CHECKING:
    from semcomp.features.languages import Shares

LANGUAGES = "languages.json"
STEM = "stem "
"""Starts a stem's entry, before that is hashed."""
MOSTLY = 0.9
"""The share of a corpus that makes it English, or of a vocabulary that makes it Latin."""
LONGEST_STEM = 6
"""Cutting a stem here mends what a stemmer misses in a word without its accents, and stands in where there is none."""


def is_english(languages: Shares) -> bool:
    return languages.get("en", 0) >= MOSTLY or not languages


@lru_cache(4)
def stemmer(*languages: tuple[str, float]) -> Callable[[str], str | None]:
    """For a corpus with these shares. A number, a mark or a token of an unspaced script has no stem."""
    from semcomp.features.terms import Terms

    terms = Terms(dict(languages))
    latin_is_english = terms.languages["LATIN"][0] == "en"

    def stem(word: str) -> str | None:
        if words(word) != [word] or has_unspaced(word) or any(map(str.isdigit, word)):
            return None
        return terms.stem(word)[: None if latin_is_english and word.isascii() else LONGEST_STEM]

    return stem


def has_ascii(word: str) -> bool:
    return any(map(str.isascii, word.removeprefix(INSIDE)))


class StemVocabulary(PieceVocabulary):
    """That of `IdfPieces`. With `languages`, a word that has no row takes its stem's."""

    languages: Shares | None = None

    def restore_languages(self, folder: Path) -> None:
        self.languages = read_json(folder / LANGUAGES) if (folder / LANGUAGES).is_file() else None

    @property
    def _cuts_by_spelling(self) -> bool:
        return not (self.salts or self.languages)

    def _stem(self, word: str) -> str | None:
        return stemmer(*self.languages.items())(word) if self.languages else None

    def _pieces(self, word: str) -> list[int]:
        stem = self._stem(word)
        entries = (word, STEM + stem) if stem else ()
        row = next(filter(None, (hashed_row(entry, self.rows, self.salts) for entry in entries)), 0)
        return [row] if row or (stem and self.hashes_unknown and not has_ascii(word)) else super()._pieces(word)

    def _unknown(
        self, words: Sequence[str], pieces: Indices, starts: Indices, rms: float | None = None
    ) -> tuple[Indices, np.ndarray] | None:
        """The forms of a stem that the corpus lacks share one vector."""
        if self.languages and not pieces.all():
            words = [self._stem(word.lower()) or word for word in words]
        return super()._unknown(words, pieces, starts, rms)
