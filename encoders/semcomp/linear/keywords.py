"""Feature selection by the G-test (Dunning 1993), for texts in which nearly all is beside the point."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from semcomp.linear.layers import Floats

CHANCE = 8.0
"""About one n-gram in 400 has a higher G for a label that it has nothing to do with."""


def _log_likelihood(hits: np.ndarray, misses: np.ndarray) -> np.ndarray:
    return xlogy(hits, hits) + xlogy(misses, misses) - xlogy(hits + misses, hits + misses)


def keyword_strengths(present: csr_array, sides: np.ndarray) -> Floats:
    """For each column, how far past `CHANCE` its G is with the side that it most goes with, or 0.

    `present` is [rows, columns] of 0 and 1, and `sides` [rows, sides] of booleans.
    """
    rows, having, best = len(sides), present.sum(axis=0).astype(np.float64), np.zeros(present.shape[1])
    for side in sides.T:
        both, size = present.T @ side.astype(np.float32), int(side.sum())
        columns = np.flatnonzero((both > 1) & (both * rows > having * size))
        inside, total = both[columns].astype(np.float64), having[columns]
        apart = _log_likelihood(inside, size - inside) + _log_likelihood(total - inside, rows - size - total + inside)
        best[columns] = np.maximum(best[columns], 2 * (apart - _log_likelihood(total, rows - total)))
    return (best - CHANCE).clip(0).astype(np.float32)
