"""Adding to [texts, outputs] scores the products of features and their weights. No text affects another's scores."""

import numpy as np

from semcomp.native.lanes import LANES, add, get
from semcomp.native.rows import Floats, kernel, norm, row, zeros
from semcomp.structure.trees import Indices, offsets_of


@kernel
def add_rows(weight: Floats, rows: Indices, values: Floats, scale: float, out: int) -> None:
    """out += scale Σ_i values_i weight[rows_i]"""
    size, column = weight.shape[1], 0
    while size - column > LANES:
        a, b, c, d = zeros(), zeros(), zeros(), zeros()
        for index in range(len(rows)):
            source, value = row(weight, rows[index]), values[index]
            a = a + get(source, 0, (column, size)) * value
            b = b + get(source, 0, (column + LANES, size)) * value
            c = c + get(source, 0, (column + 2 * LANES, size)) * value
            d = d + get(source, 0, (column + 3 * LANES, size)) * value
        for sums in (a, b, c, d):
            if column < size:
                add(out, 0, (column, size), sums * scale)
            column += LANES
    if column < size:
        rest = zeros()
        for index in range(len(rows)):
            rest = rest + get(row(weight, rows[index]), 0, (column, size)) * values[index]
        add(out, 0, (column, size), rest * scale)


@kernel
def _add_directions(vectors: Floats, weight: Floats, rows: Indices, scores: Floats) -> None:
    for text in range(len(vectors)):
        length = norm(row(vectors, text), vectors.shape[1])
        add_rows(weight, rows, vectors[text], 1 / max(length, 1e-12), row(scores, text))


def add_directions(vectors: Floats, weight: Floats, scores: Floats) -> None:
    """scores += W v / |v|"""
    if vectors.shape != (len(scores), len(weight)):
        raise ValueError(f"The head reads vectors of {len(weight)} dimensions, and these have {vectors.shape[1]}.")
    _add_directions(np.ascontiguousarray(vectors, np.float32), weight, np.arange(len(weight)), scores)


@kernel
def _add_sparse(starts: Indices, columns: Indices, values: Floats, weight: Floats, scores: Floats) -> None:
    for text in range(len(scores)):
        start, stop = starts[text], starts[text + 1]
        add_rows(weight, columns[start:stop], values[start:stop], 1.0, row(scores, text))


def sparse_product(rows: Indices, columns: Indices, values: Floats, count: int, weight: Floats) -> Floats:
    """Of a matrix of `count` rows, given by its entries."""
    order, scores = rows.argsort(kind="stable"), np.zeros((count, weight.shape[1]), np.float32)
    _add_sparse(offsets_of(np.bincount(rows, minlength=count)), columns[order], values[order], weight, scores)
    return scores
