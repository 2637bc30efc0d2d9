"""What the CPU kernels share. A row is the address of its first float32, as in `lanes`.

A product takes lists of addresses, so rows need not be gathered.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from semcomp.native.jit import jit
from semcomp.native.lanes import FLOATS, INTEGERS, LANES, VECTOR, Row, across_lanes, add, get, put, sigmoid

Floats = NDArray[np.float32]
Addresses = NDArray[np.int64]

kernel = jit(nogil=True, _nrt=False, error_model="numpy", no_cfunc_wrapper=True)
"""For code that allocates nothing, so that threads share no reference counts."""


def floats(*shape: int) -> Floats:
    return np.empty(shape, np.float32)


@intrinsic
def row(typing: Any, array: Any, index: Any) -> Any:
    """The address of `array[index]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        fields = context.make_array(array)(context, builder, values[0])
        offset = builder.mul(values[1], builder.extract_value(fields.strides, 0))
        return builder.add(builder.ptrtoint(fields.data, ir.IntType(64)), offset)

    return types.int64(array, types.int64), emit


@jit(nogil=True, _nrt=False, inline="always")
def address(array: Floats) -> int:
    """Quicker than `array.ctypes.data`."""
    return row(array, 0)


@jit(nogil=True)
def addresses(matrix: Floats, count: int, column: int) -> Addresses:
    """Of `count` rows, from a `column` on. After the matrix's last row they start over."""
    found, line = np.empty(count, np.int64), 0
    for index in range(count):
        found[index] = address(matrix) + line * matrix.strides[0] + 4 * column
        line = line + 1 if line + 1 < len(matrix) else 0
    return found


@kernel
def copy_row(source: Row, target: Row, count: int) -> None:
    for column in range(0, count, LANES):
        put(target, 0, (column, count), get(source, 0, (column, count)))


@kernel
def add_row(source: Row, target: Row, count: int) -> None:
    for column in range(0, count, LANES):
        add(target, 0, (column, count), get(source, 0, (column, count)))


@kernel
def clear_row(target: Row, count: int) -> None:
    for column in range(0, count, LANES):
        put(target, 0, (column, count), zeros())


@intrinsic
def zeros(typing: Any) -> Any:
    return VECTOR(), lambda context, builder, signature, values: FLOATS(None)


@intrinsic
def _divide(typing: Any, a: Any, b: Any) -> Any:
    return VECTOR(VECTOR, VECTOR), lambda context, builder, signature, values: builder.fdiv(*values)


@register_jitable
def exp(x: Any) -> Any:
    """For x ≤ 0, as the odds of σ(x)."""
    chance = sigmoid(x)
    return _divide(chance, 1 - chance)


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(across_lanes(builder, values[0], builder.fadd), INTEGERS.element(0))

    return types.float32(VECTOR), emit


@kernel
def norm(source: Row, count: int) -> float:
    squares = zeros()
    for column in range(0, count, LANES):
        values = get(source, 0, (column, count))
        squares = squares + values * values
    return math.sqrt(total(squares))
