"""The words that few of a user's rows have. Names and numbers are among them, so a model never spells one out."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from semcomp.sentences import Sentences
from semcomp.text.hashing.overlap import hashes_of

if TYPE_CHECKING:
    import pyarrow as pa

ENOUGH_ROWS = 5
"""A word is rare unless so many rows have it."""
MOST_DIGITS = 6
"""A rare word with more gets no hash, for every card or telephone number could be tried against it."""
_GROUP_DIGITS, _SALT_LENGTH = 4, 8
NOTICE = (
    f"It knows the words that fewer than {ENOUGH_ROWS} of its training rows have by their hashes alone. They cannot be "
    "read, but whoever has the model can test a guess at one."
)
_HASHED = "blake2b "
"""A hashed word is this, its salt, a space and its hash. No token holds a space."""


def _hashed(word: str, salt: str) -> str:
    digest = hashlib.blake2b(word.encode(errors="replace"), digest_size=8, salt=salt.encode())
    return f"{_HASHED}{salt} {digest.hexdigest()}"


def is_hashed(entry: str) -> bool:
    return entry.startswith(_HASHED)


def salts_of(entries: Iterable[str]) -> list[str]:
    """A vocabulary has one for each corpus whose rare words it has."""
    return sorted({entry.split()[1] for entry in entries if is_hashed(entry)})


def hashes_of_word(word: str, salts: Iterable[str]) -> list[str]:
    return [_hashed(word, salt) for salt in salts]


def hashed_row(word: str, rows: Mapping[str, int], salts: Iterable[str]) -> int:
    """Its row in a vocabulary that has it by a hash, or else 0."""
    for salt in salts:
        if row := rows.get(_hashed(word, salt)):
            return row
    return 0


def digits_in(word: str) -> int:
    return sum(map(str.isdigit, word))


def is_digit_group(word: str) -> bool:
    """Whether it may be a part of a card's number, which the hashes of n-grams would let one piece together."""
    return digits_in(word) >= _GROUP_DIGITS


class _Holders:
    """For each word, the distinct things that have it, until they are enough."""

    def __init__(self) -> None:
        self.common, self.few = set[str](), dict[str, tuple[int, ...]]()

    def add(self, texts: Sentences, holders: np.ndarray) -> None:
        words = [word.lower() for word in texts.words]
        undecided = np.array([word not in self.common for word in words], bool)[texts.tokens]
        tokens, holders = texts.tokens[undecided], holders[texts.owners[undecided]]
        for token, holder in zip(tokens.tolist(), holders.tolist(), strict=True):
            if (word := words[token]) not in self.common and holder not in (found := self.few.get(word, ())):
                self.few[word] = (*found, holder)
                if len(found) + 1 == ENOUGH_ROWS:
                    self.common.add(word)
                    del self.few[word]


def _texts(rows: pa.Table) -> Iterator[tuple[Sentences, np.ndarray]]:
    """Each column of sentences, and a hash of each that its copies share."""
    for name in rows.schema.names:
        if name.endswith("tokens"):
            texts = Sentences.from_rows(rows.select([name]).rename_columns(["tokens"]))
            written = name.removesuffix("tokens") + "text"
            given = rows[written].to_pylist() if written in rows.schema.names else [None] * len(rows)
            yield texts, hashes_of(text or " ".join(texts[row]) for row, text in enumerate(given))


@dataclass
class RareWords:
    """Every word but those that enough rows of the corpus's `tables` have, in any case."""

    tables: Callable[[], Iterable[pa.Table]]
    salt: str

    @cached_property
    def _common(self) -> set[str]:
        """Copies of a text count once. So do the passages of a document, and the pairs that share their first text."""
        by_text, by_source = _Holders(), _Holders()
        for rows in self.tables():
            columns = list(_texts(rows))
            sources = rows["document"].to_numpy() if "document" in rows.schema.names else None
            for texts, keys in columns:
                by_text.add(texts, keys)
                if sources is not None or len(columns) > 1:
                    by_source.add(texts, columns[0][1] if sources is None else sources)
        return by_text.common - by_source.few.keys()

    def __contains__(self, word: str) -> bool:
        return word.lower() not in self._common

    def without(self, counts: Mapping[str, int]) -> Counter[str]:
        return Counter({word: count for word, count in counts.items() if word not in self})

    def hashed(self, words: Iterable[str]) -> dict[str, str]:
        """From each hash to its word, in the order of the hashes, for the words' own would hint at their spelling."""
        salt = self.salt[:_SALT_LENGTH]
        return dict(sorted((_hashed(word, salt), word) for word in words if digits_in(word) <= MOST_DIGITS))
