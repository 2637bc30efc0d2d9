"""All of `WordPieces` but its table. That class's docstring has the rules."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from itertools import chain
from string import punctuation
from typing import TYPE_CHECKING

import numpy as np
from tokenizers import Regex, models, normalizers

from semcomp.inference.pieces.hashed_vectors import FIRST_VERSION, hashed_vectors
from semcomp.structure.trees import Indices, offsets_of
from semcomp.text.normalization.surrogates import without_surrogates
from semcomp.text.rare_words import hashed_row, is_hashed, salts_of
from semcomp.text.tokenizers.basic import INSIDE

if TYPE_CHECKING:
    from semcomp.inference.compiled.words import CompiledPieces, Table

UNKNOWN = "[UNK]"
FILE = "pieces.json"
SAMPLED_ROWS = 128


def _marks_in(word: str) -> int:
    return sum(unicodedata.category(character)[0] == "M" for character in word)


class Fallback:
    """Cuts a word that the pieces cannot, without the characters that are in no piece. Others it cuts as they do.

    listed:  the known characters, for a class in a pattern
    dropper: takes those characters out of a whole text, but for words that have no other
    pieces:  the model's, and then each character at the start of a word and inside one, where it lacks that
    rows:    the row of each of those. An added one has that of the character in its other place, or else row 0
    """

    def __init__(self, known: Mapping[str, int]) -> None:
        self.alphabet = frozenset("".join(known) + punctuation)
        alphabet = sorted(self.alphabet)
        self.listed = listed = "".join(rf"\x{{{ord(character):x}}}" for character in alphabet)
        unknown, letter = rf"[^{listed}\s\p{{P}}]", rf"[[{listed}]&&[^\s\p{{P}}$+<=>^`|~]]"
        # A Replace can be pickled only inside a Sequence.
        self.dropper, self._of_word = (
            normalizers.Sequence([normalizers.Replace(Regex(pattern), "")])
            for pattern in (rf"(?<={letter}){unknown}++|(?<!{unknown}){unknown}++(?={letter})", f"{unknown}++")
        )
        rows = dict(known)
        for character in alphabet:
            row = known.get(character, known.get(INSIDE + character, 0))
            rows |= {piece: row for piece in (character, INSIDE + character) if piece not in known}
        self.pieces, self.rows = list(rows), list(rows.values())
        self.splitter = models.WordPiece({piece: place for place, piece in enumerate(rows)}, unk_token=UNKNOWN)

    def cut(self, word: str) -> list[int]:
        pieces = self.splitter.tokenize(self._of_word.normalize_str(without_surrogates(word)))
        return [self.rows[piece.id] for piece in pieces] or [0]


class PieceVocabulary(ABC):
    """rows:     each piece's row in a table of `size` columns
    readable: those of them that are no hashes
    """

    size: int
    salts: Sequence[str]
    falls_back = False
    hashes_unknown = False
    normalizer_version = 0

    def set_pieces(self, pieces: Sequence[str]) -> None:
        self.rows, self.salts = {piece: row for row, piece in enumerate(pieces)}, salts_of(pieces)
        for derived in ("readable", "splitter", "fallback"):
            vars(self).pop(derived, None)

    @cached_property
    def readable(self) -> dict[str, int]:
        return {piece: row for piece, row in self.rows.items() if not is_hashed(piece)}

    @cached_property
    def splitter(self) -> models.WordPiece:
        return models.WordPiece(self.readable, unk_token=UNKNOWN)

    def follow_normalizer(self, version: int) -> None:
        self.falls_back, self.hashes_unknown = version > 0, version >= FIRST_VERSION
        self.normalizer_version = version

    @cached_property
    def fallback(self) -> Fallback:
        return Fallback(self.readable)

    def ranks(self, words: Sequence[str]) -> Indices:
        rows = self.rows
        return np.array(
            [rows.get(word) or hashed_row(word, rows, self.salts) for word in map(str.lower, words)], np.int64
        )

    def cut(self, words: Sequence[str]) -> tuple[Indices, Indices]:
        """The rows of all the words' pieces, and where each word's start among them.

        If it `hashes_unknown`, row 0 stands for the vector from the word's hash.
        """
        whole = self.rows.get
        found = [(row,) if (row := whole(word)) else self._pieces(word) for word in map(str.lower, words)]
        return np.fromiter(chain.from_iterable(found), np.int64), offsets_of(list(map(len, found)))

    def _pieces(self, word: str) -> list[int]:
        if row := hashed_row(word, self.rows, self.salts):
            return [row]
        rows = [piece.id for piece in self.splitter.tokenize(word.encode(errors="replace").decode())]
        if self.falls_back and rows == [0]:
            rows = self.fallback.cut(word)
        return self._with_hash(word, rows) if self.hashes_unknown and not (word.isascii() and all(rows)) else rows

    def _with_hash(self, word: str, rows: list[int]) -> list[int]:
        known = sum(character in self.fallback.alphabet for character in word)
        spelt_out = len(rows) == known and not any(map(str.isascii, word))
        if known == len(word) and all(rows):
            return [0] if spelt_out and _marks_in(word) > 1 else rows
        return [0] if spelt_out else [*filter(None, rows), 0]

    @abstractmethod
    def _typical_rms(self) -> float:
        """The lower median of about `SAMPLED_ROWS` evenly spaced rows, as they are stored."""

    def _unknown(
        self, words: Sequence[str], pieces: Indices, starts: Indices, rms: float | None = None
    ) -> tuple[Indices, np.ndarray] | None:
        """Of what `cut` gave: the places that stand for a vector from a hash, if any do, and those vectors.

        That of a whole word is as long as a typical row. An emoji's, or one that joins pieces, is half as long.
        """
        if not self.hashes_unknown or pieces.all():
            return None
        owners = starts.searchsorted(places := np.flatnonzero(pieces == 0), "right") - 1
        unknown = [words[owner].lower() for owner in owners.tolist()]
        vectors = hashed_vectors(unknown, self.size, self._typical_rms() if rms is None else rms)
        whole = (starts[owners] == places) & [any(map(str.isalnum, word)) for word in unknown]
        vectors[~whole] /= 2
        return places, vectors

    @property
    def _cuts_by_spelling(self) -> bool:
        """Whether a word's pieces are the longest that match it. The scanner can neither hash nor stem."""
        return not self.salts

    def compiled_over(self, table: "Table") -> "CompiledPieces":
        from semcomp.inference.compiled.words import CompiledPieces

        rows, unknown = self.rows if self._cuts_by_spelling else {}, partial(self._unknown, rms=self._typical_rms())
        return CompiledPieces(table, rows, self.cut, unknown, self.normalizer_version)
