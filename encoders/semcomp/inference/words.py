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
from semcomp.text.wordpiece_scanner import Cut, Scanner


class Words(NamedTuple):
    """x, x / rms(x) and rms(x)."""

    vectors: Floats
    normed: Floats
    rms: Floats


@kernel
def _add_pieces(table: Floats, pieces: Indices, starts: Indices, vectors: Floats, normed: Floats, rms: Floats) -> None:
    size = table.shape[1]
    for word in range(len(vectors)):
        vector, squares = row(vectors, word), zeros()
        for column in range(0, size, LANES):
            at = column, size
            sums = zeros()
            for piece in range(starts[word], starts[word + 1]):
                sums = sums + get(row(table, pieces[piece]), 0, at)
            put(vector, 0, at, sums)
            squares = squares + sums * sums
        rms[word] = math.sqrt(total(squares) / size + 1e-6)
        inverse = 1 / rms[word]
        for column in range(0, size, LANES):
            put(row(normed, word), 0, (column, size), get(vector, 0, (column, size)) * inverse)


@kernel
def _dequantize(numbers: NDArray[np.int8], steps: Floats, pieces: Indices, out: Floats) -> None:
    for place in range(len(pieces)):
        source, step, target = numbers[pieces[place]], steps[pieces[place]], out[place]
        for column in range(len(target)):
            target[column] = np.float32(source[column]) * step


@dataclass(frozen=True)
class Int8Table:
    """Rows as a model folder holds them, each with its scale. Indexing it gives them in float32."""

    numbers: NDArray[np.int8]
    steps: Floats

    def __getitem__(self, pieces: Indices) -> Floats:
        _dequantize(self.numbers, self.steps, pieces, rows := floats(len(pieces), self.numbers.shape[1]))
        return rows


Table = Floats | Int8Table


def _sums(table: Table, pieces: Indices, starts: Indices) -> Words:
    if isinstance(table, Int8Table):
        table, pieces = table[pieces], np.arange(len(pieces))
    shape = len(starts) - 1, table.shape[1]
    words = Words(floats(*shape), floats(*shape), floats(shape[0]))
    _add_pieces(table, pieces, starts, *words)
    return words


class CompiledPieces:
    """Words as sums of rows of `table`, which it shares with its caller. `cut` is `WordPieces.cut`.

    `unknown` takes words and their cut. It gives None, or some of the pieces' places and the vectors that stand there.
    """

    def __init__(
        self,
        table: Table,
        rows: Mapping[str, int],
        cut: Callable[[Sequence[str]], tuple[Indices, Indices]],
        unknown: Callable[[Sequence[str], Indices, Indices], tuple[Indices, Floats] | None],
    ) -> None:
        self.table, self.cut, self.unknown, self.scanner = table, cut, unknown, Scanner(rows)

    def __call__(self, cut: Cut) -> Words:
        """Of what the scanner gave, which has no unknown word."""
        return _sums(self.table, cut.pieces, cut.starts)

    def of_words(self, words: Sequence[str]) -> Words:
        pieces, starts = self.cut(words)
        if not (unknown := self.unknown(words, pieces, starts)):
            return _sums(self.table, pieces, starts)
        (places, vectors), rows = unknown, self.table[pieces]
        rows[places] = vectors
        return _sums(rows, np.arange(len(rows)), starts)
