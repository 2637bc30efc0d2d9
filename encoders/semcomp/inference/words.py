"""The vectors of a batch's distinct words."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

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


class CompiledPieces:
    """Words as sums of rows of `table`, which it shares with its caller. `cut` is `WordPieces.cut`."""

    def __init__(
        self, table: Floats, rows: Mapping[str, int], cut: Callable[[Sequence[str]], tuple[Indices, Indices]]
    ) -> None:
        self.table, self.cut, self.scanner = table, cut, Scanner(rows)

    def __call__(self, cut: Cut) -> Words:
        shape = len(cut.starts) - 1, self.table.shape[1]
        words = Words(floats(*shape), floats(*shape), floats(shape[0]))
        _add_pieces(self.table, cut.pieces, cut.starts, *words)
        return words
