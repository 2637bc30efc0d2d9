"""Dual coordinate descent (Hsieh et al. 2008), for all outputs at once.

LIBLINEAR takes one output at a time, and sparse columns alone. With many labels this is quicker by enough to leave time
for cross-validation; `benchmarks/solvers.py` measures it.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from semcomp.linear.layers import Floats, Layer, Matrix
from semcomp.native.jit import jit
from semcomp.structure.trees import Indices

TOLERANCE, MOST_PASSES = 0.03, 200


def solve(
    x: Matrix,
    rows: Indices,
    targets: Floats,
    costs: Floats,
    hinge: bool,
    scales: Floats | None = None,
    tolerance: float = TOLERANCE,
) -> Layer:
    """For each output, the w and b that minimise (‖w / s‖² + b²) / 2 + Σ_i C_i e_i², over the given `rows` of x.

    e_i is y_i − (w · x_i + b), or with `hinge`, where y is ±1, max(0, 1 − y_i (w · x_i + b)). `targets` and `costs`
    are [rows, outputs]. A sparse x may have `scales`, an s for each column. A dense one is taken about its mean.
    """
    is_dense, outputs = isinstance(x, np.ndarray), targets.shape[1]
    sparse: csr_array = csr_array((x.shape[0], 0), dtype=np.float32) if is_dense else x
    dense = x[rows] if is_dense else np.empty((len(rows), 0), np.float32)
    dense = dense - (mean := dense.mean(axis=0))
    squares = np.ones(sparse.shape[1], np.float32) if scales is None else np.square(scales, dtype=np.float32)
    entries = sparse.data, sparse.indices.astype(np.int32, copy=False), sparse.indptr.astype(np.int64), squares, rows
    goals = np.ascontiguousarray(targets, np.float32), np.ascontiguousarray(0.5 / costs, np.float32), hinge
    shapes = targets.shape, (outputs, dense.shape[1]), (sparse.shape[1], outputs), outputs
    _, of_dense, of_sparse, bias = found = [np.zeros(shape, np.float32) for shape in shapes]
    random = np.random.default_rng(0)
    for _ in range(MOST_PASSES):
        if _descend(dense, *entries, *goals, random.permutation(len(rows)), *found) < tolerance:
            break
    return Layer(of_dense.T.copy(), bias - of_dense @ mean) if is_dense else Layer(of_sparse, bias)


@jit(nogil=True, fastmath={"reassoc", "contract"})
def _descend(
    dense: Floats,
    values: Floats,
    columns: NDArray[np.int32],
    starts: Indices,
    squares: Floats,
    rows: Indices,
    targets: Floats,
    slack: Floats,
    hinge: bool,
    order: Indices,
    duals: Floats,
    of_dense: Floats,
    of_sparse: Floats,
    bias: Floats,
) -> float:
    """One pass over the rows. It gives the root mean square of the gradients that it acted on."""
    outputs, width = of_dense.shape
    scores, total, moves = np.empty(outputs, np.float32), 0.0, 1
    for row in order:
        vector, first, last, length = dense[row], starts[rows[row]], starts[rows[row] + 1], np.float32(1)
        for output in range(outputs):
            scores[output] = bias[output]
        for column in range(width):
            length += vector[column] * vector[column]
        for entry in range(first, last):
            value, weights = values[entry], of_sparse[columns[entry]]
            length += value * value * squares[columns[entry]]
            for output in range(outputs):
                scores[output] += value * weights[output]
        for output in range(outputs):
            score, weights = scores[output], of_dense[output]
            for column in range(width):
                score += vector[column] * weights[column]
            dual, curvature = duals[row, output], length + slack[row, output]
            step = (targets[row, output] - score - dual * slack[row, output]) / curvature
            if hinge and (dual + step) * targets[row, output] < 0:
                step = -dual
            if step:
                total, moves = total + (step * curvature) ** 2, moves + 1
                duals[row, output] += step
                bias[output] += step
                for column in range(width):
                    weights[column] += step * vector[column]
                for entry in range(first, last):
                    of_sparse[columns[entry], output] += step * values[entry] * squares[columns[entry]]
    return float(np.sqrt(total / moves))
