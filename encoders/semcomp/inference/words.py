"""The vectors of a batch's distinct words."""

import math
from typing import NamedTuple

from semcomp.engine.cpu.lanes import LANES, get, put
from semcomp.inference.rows import Floats, floats, kernel, row, total, zeros
from semcomp.inference.scanner import Cut
from semcomp.structure.trees import Indices


class Words(NamedTuple):
    """x, x / rms(x) and rms(x)."""

    vectors: Floats
    normed: Floats
    rms: Floats


@kernel
def _add_pieces(table: Floats, pieces: Indices, starts: Indices, vectors: Floats, normed: Floats, rms: Floats) -> None:
    size = table.shape[1]
    for word in range(len(vectors)):
        own, squares = row(vectors, word), zeros()
        for column in range(0, size, LANES):
            at = column, size
            sums = zeros()
            for piece in range(starts[word], starts[word + 1]):
                sums = sums + get(row(table, pieces[piece]), 0, at)
            put(own, 0, at, sums)
            squares = squares + sums * sums
        rms[word] = math.sqrt(total(squares) / size + 1e-6)
        inverse = 1 / rms[word]
        for column in range(0, size, LANES):
            put(row(normed, word), 0, (column, size), get(own, 0, (column, size)) * inverse)


def word_vectors(table: Floats, cut: Cut) -> Words:
    shape = len(cut.starts) - 1, table.shape[1]
    words = Words(floats(*shape), floats(*shape), floats(shape[0]))
    _add_pieces(table, cut.pieces, cut.starts, *words)
    return words
