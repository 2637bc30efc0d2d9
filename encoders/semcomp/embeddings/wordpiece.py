"""Words as sums of their pieces."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from semcomp.config import Config
from semcomp.embeddings.embedding import TokenEmbedding
from semcomp.embeddings.table import commonest_first, folded
from semcomp.engine.transfer import to_device
from semcomp.inference.pieces.vocabulary import FILE, SAMPLED_ROWS, UNKNOWN, PieceVocabulary
from semcomp.io.files import read_json, write_json
from semcomp.serialization.card import Description
from semcomp.serialization.config import is_shipped
from semcomp.text.rare_words import RareWords
from semcomp.text.tokenizers.basic import INSIDE

if TYPE_CHECKING:
    from semcomp.inference.compiled.words import CompiledPieces


class WordPiecesConfig(Config):
    size: int = Field(256, ge=1, description="The dimensions of a piece's vector.")
    pieces: int = Field(32_000, ge=1, description="The most that it takes from a teacher, or else from the corpus.")
    frozen: bool = Field(False, description="Keep the vectors as they start.")


def _quantized(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The int8 values, from −127 to 127, and each row's scale. That is a float16, so rounding is idempotent."""
    steps = (rows.abs().amax(dim=1, keepdim=True) / 127).clamp(2**-14).half().to(rows.dtype)
    return (rows / steps).round(), steps


class WordPieces(PieceVocabulary, TokenEmbedding):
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
    kept_whole: frozenset[str] = frozenset()

    def __init__(self, config: WordPiecesConfig, pieces: Sequence[str]) -> None:
        super().__init__()
        self.config, self.size = config, config.size
        self.take(pieces, torch.randn(len(pieces), config.size))

    def take(self, pieces: Sequence[str], rows: Tensor, of_corpus: Iterable[str] = ()) -> None:
        """`pieces` start with `UNKNOWN`. `of_corpus` are the words that are among them because the corpus has them."""
        self.set_pieces(pieces)
        self.of_corpus = frozenset(of_corpus)
        self.table = nn.Embedding.from_pretrained(rows, freeze=self.config.frozen, sparse=True)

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

    def _typical_rms(self) -> float:
        rows = self.table.weight.detach()[:: max(1, len(self.rows) // SAMPLED_ROWS)]
        return torch.mul(*_quantized(rows)).square().mean(dim=1).median().sqrt().item()

    def compiled(self) -> "CompiledPieces":
        return self.compiled_over(self.table.weight.detach().contiguous().numpy())

    def pretrained_words(self, about: Mapping[str, Any]) -> list[str]:
        """Any other model that it starts from may have taken its pieces from this same corpus."""
        shipped = is_shipped(about.get("start_from"))
        return [piece for piece in self.readable if piece.isalpha()] if shipped else []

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
