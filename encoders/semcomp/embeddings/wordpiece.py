"""Words as sums of their pieces."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from string import punctuation
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from pydantic import Field
from tokenizers import Regex, models, normalizers
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from semcomp.config import Config
from semcomp.embeddings.embedding import TokenEmbedding
from semcomp.embeddings.hashed_vectors import FIRST_VERSION, hashed_vectors
from semcomp.embeddings.table import commonest_first, folded
from semcomp.engine.transfer import to_device
from semcomp.io.files import read_json, write_json
from semcomp.serialization.card import Description
from semcomp.serialization.config import is_shipped
from semcomp.structure.trees import Indices, offsets_of
from semcomp.text.basic import INSIDE
from semcomp.text.rare_words import RareWords, hashed_row, is_hashed, salts_of
from semcomp.text.surrogates import without_surrogates

if TYPE_CHECKING:
    from semcomp.inference.words import CompiledPieces

UNKNOWN = "[UNK]"
FILE = "pieces.json"
_SAMPLED_ROWS = 128


class WordPiecesConfig(Config):
    size: int = Field(256, ge=1)
    pieces: int = Field(32_000, ge=1, description="The most that it takes from a teacher, or else from the corpus.")
    frozen: bool = False


def _quantized(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The int8 values, from −127 to 127, and each row's scale. That is a float16, so rounding is idempotent."""
    steps = (rows.abs().amax(dim=1, keepdim=True) / 127).clamp(2**-14).half().to(rows.dtype)
    return (rows / steps).round(), steps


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


class WordPieces(TokenEmbedding):
    """A lower-case word is cut into the longest known pieces from its left (Wu et al. 2016), whose rows are added.

    A word that has a character in no piece, or over 100 characters, gains a vector from its hash. If its pieces are
    only single letters of another script than ASCII, it has that vector alone; so has such a word with several vowel
    marks, for a sum forgets where each stood. Under version 1 of the normaliser unknown characters are dropped, and a
    word with no others has row 0; with no normaliser, any word that cannot be cut has.

    The rows are stored with int8 quantization, and rounded so outside training. Without a teacher, the pieces are the
    corpus's words and characters. A word that is found by its hash is no piece of others.
    """

    Config = WordPiecesConfig
    takes_vectors = False
    hashes_words = True
    falls_back = False
    kept_whole: frozenset[str] = frozenset()

    def __init__(self, config: WordPiecesConfig, pieces: Sequence[str]) -> None:
        super().__init__()
        self.config, self.size = config, config.size
        self.take(pieces, torch.randn(len(pieces), config.size))

    def take(self, pieces: Sequence[str], rows: Tensor, of_corpus: Iterable[str] = ()) -> None:
        """`pieces` start with `UNKNOWN`. `of_corpus` are the words that are among them because the corpus has them."""
        self.rows, self.salts = {piece: row for row, piece in enumerate(pieces)}, salts_of(pieces)
        self.readable = {piece: row for piece, row in self.rows.items() if not is_hashed(piece)}
        self.splitter, self.of_corpus = models.WordPiece(self.readable, unk_token=UNKNOWN), frozenset(of_corpus)
        self.table = nn.Embedding.from_pretrained(rows, freeze=self.config.frozen, sparse=True)
        vars(self).pop("fallback", None)

    def _keep(self, pieces: Mapping[str, str]) -> None:
        """From each new piece to the old one whose row it takes."""
        self.take(list(pieces), self.table.weight.detach()[[self.rows[piece] for piece in pieces.values()]])

    def hash_words(self, rare: RareWords) -> None:
        """Single characters stay, for they are what other words are cut into."""
        hidden = {word for word in self.of_corpus if word in rare and len(word) > 1}
        self._keep({piece: piece for piece in self.rows if piece not in hidden} | rare.hashed(hidden))

    def drop_hashed(self) -> int:
        before = len(self.rows)
        self._keep({piece: piece for piece in self.readable})
        return before - len(self.rows)

    def follow_normalizer(self, version: int) -> None:
        self.falls_back, self.hashes_unknown = version > 0, version >= FIRST_VERSION

    @cached_property
    def fallback(self) -> Fallback:
        return Fallback(self.readable)

    @torch.no_grad()
    def keep_whole(self, words: Iterable[str]) -> None:
        """Make each a piece of its own, which starts as the sum that it was."""
        self.kept_whole = frozenset(words)
        if new := sorted(self.kept_whole - self.rows.keys()):
            self.take([*self.rows, *new], torch.cat([self.table.weight, self(new)]), self.of_corpus)

    @classmethod
    def fit(cls, config: WordPiecesConfig, counts: Mapping[str, int], vectors: Path | None) -> Self:
        words = commonest_first(folded(counts))
        letters = [mark + letter for letter in sorted(set("".join(words))) for mark in ("", INSIDE)]
        self = cls(config, list(dict.fromkeys([UNKNOWN, *words[: config.pieces], *letters])))
        self.of_corpus = frozenset(words[: config.pieces])
        return self

    def describe(self, about: Mapping[str, Any]) -> Description:
        """A teacher gives the pieces their first vectors, and its task says so."""
        return {} if about.get("teacher") else super().describe(about)

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, list(self.rows))

    @classmethod
    def load(cls, config: WordPiecesConfig, folder: Path) -> Self:
        return cls(config, read_json(folder / FILE))

    def packed(self) -> dict[str, Tensor]:
        numbers, steps = _quantized(self.table.weight.detach())
        return {"table.weight": numbers.to(torch.int8), "steps": steps.half()}

    def unpacked(self, stored: dict[str, Tensor]) -> dict[str, Tensor]:
        return {"table.weight": stored["table.weight"] * stored["steps"].float()}

    def adopt(self, other: Self) -> None:
        """Words that its task has asked to `keep_whole` stay so."""
        self.take(list(other.rows), other.table.weight.detach().clone())
        self.keep_whole(self.kept_whole)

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

    def _typical_rms(self) -> float:
        """The median of evenly spaced rows, as they are stored."""
        rows = self.table.weight.detach()[:: max(1, len(self.rows) // _SAMPLED_ROWS)]
        return torch.mul(*_quantized(rows)).square().mean(dim=1).median().sqrt().item()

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

    def compiled(self) -> "CompiledPieces":
        from semcomp.inference.words import CompiledPieces

        # The scanner cannot hash. With no pieces, it leaves every text to `cut`.
        table, rows = self.table.weight.detach().contiguous().numpy(), {} if self.salts else self.rows
        return CompiledPieces(table, rows, self.cut, partial(self._unknown, rms=self._typical_rms()))

    def pretrained_words(self, about: Mapping[str, Any]) -> list[str]:
        """Any other model that it starts from may have taken its pieces from this same corpus."""
        shipped = is_shipped(about.get("start_from"))
        return [piece for piece in self.readable if piece.isalpha()] if shipped else []

    def ranks(self, words: Sequence[str]) -> Indices:
        rows = self.rows
        return np.array(
            [rows.get(word) or hashed_row(word, rows, self.salts) for word in map(str.lower, words)], np.int64
        )

    def forward(self, words: Sequence[str]) -> Tensor:
        cut = self.cut(words)
        pieces, offsets = (to_device(array, self.table.weight) for array in cut)
        rows = self.table(pieces)
        if not self.training:
            rows = torch.mul(*_quantized(rows))
        if unknown := self._unknown(words, *cut):
            places, vectors = (to_device(array, rows) for array in unknown)
            rows = rows.index_copy(0, places, vectors.to(rows.dtype))
        return embedding_bag(torch.arange(len(rows), device=rows.device), rows, offsets[:-1], mode="sum")
