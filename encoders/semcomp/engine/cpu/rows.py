"""Rows of float32 numbers, known by their addresses. A product takes lists of those, so rows need not be gathered."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from semcomp.native.jit import jit
from semcomp.native.lanes import LANES, Row, add, get, put

Floats = NDArray[np.float32]
Addresses = NDArray[np.int64]

compiled = jit(nogil=True, _nrt=False, error_model="numpy")
"""For code that allocates nothing, so that threads share no reference counts."""


@njit(inline="always")
def address(array: Any) -> Any:
    return np.int64(array.ctypes.data)


@jit(nogil=True)
def addresses(matrix: Floats, count: int, column: int) -> Addresses:
    """Of `count` rows, from a `column` on. After the matrix's last row they start over."""
    found, row = np.empty(count, np.int64), 0
    for index in range(count):
        found[index] = address(matrix) + row * matrix.strides[0] + 4 * column
        row = row + 1 if row + 1 < len(matrix) else 0
    return found


@compiled
def copy_row(source: Row, target: Row, count: int) -> None:
    for column in range(0, count, LANES):
        put(target, 0, (column, count), get(source, 0, (column, count)))


@compiled
def add_row(source: Row, target: Row, count: int) -> None:
    for column in range(0, count, LANES):
        add(target, 0, (column, count), get(source, 0, (column, count)))


@compiled
def clear_row(row: Row, count: int) -> None:
    zeros = get(row, 0, (0, 0))
    for column in range(0, count, LANES):
        put(row, 0, (column, count), zeros)
