"""The vectors of a batch's distinct words."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcomp.native.lanes import LANES, get, put
from semcomp.native.rows import Floats, floats, kernel, row, total, zeros
from semcomp.structure.trees import Indices
from semcomp.text.scanner.cutting import Cutter
from semcomp.text.scanner.splitting import Scanned

_FEWEST = 32
"""Fewer words than that are cut sooner in Python."""


class Words(NamedTuple):
    """x, x / rms(x) and rms(x)."""

    vectors: Floats
    normed: Floats
    rms: Floats


@kernel
def _add_pieces(table: NDArray, steps: Floats, hashed: Floats, pieces: Indices, starts: Indices, out: Floats) -> None:
    """A row of `table` is scaled by its step. A piece −1 − i is row i of `hashed`."""
    for word in range(len(out)):
        vector = out[word]
        for column in range(len(vector)):
            vector[column] = 0
        for place in range(starts[word], starts[word + 1]):
            piece = pieces[place]
            if piece < 0:
                added = hashed[-1 - piece]
                for column in range(len(vector)):
                    vector[column] += added[column]
            else:
                source = table[piece]
                step = steps[piece]
                for column in range(len(vector)):
                    vector[column] += np.float32(source[column]) * step


@kernel
def _normalize(vectors: Floats, normed: Floats, rms: Floats) -> None:
    size = vectors.shape[1]
    for word in range(len(vectors)):
        vector, squares = row(vectors, word), zeros()
        for column in range(0, size, LANES):
            sums = get(vector, 0, (column, size))
            squares = squares + sums * sums
        rms[word] = math.sqrt(total(squares) / size + 1e-6)
        inverse = 1 / rms[word]
        for column in range(0, size, LANES):
            put(row(normed, word), 0, (column, size), get(vector, 0, (column, size)) * inverse)


@dataclass(frozen=True)
class Int8Table:
    """Rows as a model folder holds them, each with its scale. Indexing it gives them in float32."""

    numbers: NDArray[np.int8]
    steps: Floats

    def __getitem__(self, pieces: Indices) -> Floats:
        return self.numbers[pieces] * self.steps[pieces, None]


Table = Floats | Int8Table


class CompiledPieces:
    """Words as sums of rows of `table`, which it shares with its caller. `cut` is `PieceVocabulary.cut`.

    rows:    of the pieces, if a kernel can cut words as `cut` does; else empty
    unknown: takes words and their cut. It gives None, or some of the pieces' places and the vectors that stand there
    version: of the normaliser
    """

    def __init__(
        self,
        table: Table,
        rows: Mapping[str, int],
        cut: Callable[[Sequence[str]], tuple[Indices, Indices]],
        unknown: Callable[[Sequence[str], Indices, Indices], tuple[Indices, Floats] | None],
        version: int,
    ) -> None:
        self.cut, self.unknown, self.version = cut, unknown, version
        self.table: NDArray
        self.steps: Floats
        self.table, self.steps = (
            (table.numbers, table.steps) if isinstance(table, Int8Table) else (table, np.ones(len(table), np.float32))
        )
        self.cutter = Cutter(rows, version) if rows else None

    def __call__(self, scanned: Scanned) -> Words:
        if not (cut := self.cutter and self.cutter(scanned.words)):
            words = scanned.spellings()
            return self._sums(words, *self.cut(words))
        return self._sums([] if cut[0].all() else scanned.spellings(), *cut)

    def of_words(self, words: Sequence[str]) -> Words:
        cut = self.cutter.of_words(words) if self.cutter and len(words) >= _FEWEST else None
        return self._sums(words, *(cut or self.cut(words)))

    def _sums(self, words: Sequence[str], pieces: Indices, starts: Indices) -> Words:
        """`words` are read only where a piece is 0."""
        count, size = len(starts) - 1, self.table.shape[1]
        sums, hashed = Words(floats(count, size), floats(count, size), floats(count)), floats(0, size)
        if words and (unknown := self.unknown(words, pieces, starts)):
            places, hashed = unknown
            pieces[places] = -1 - np.arange(len(places))
        _add_pieces(self.table, self.steps, hashed, pieces, starts, sums.vectors)
        _normalize(*sums)
        return sums
