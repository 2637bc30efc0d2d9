"""What the kernels share. A row is the address of its first number, as in `engine.cpu.lanes`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from semcomp.native.jit import jit
from semcomp.native.lanes import FLOATS, INTEGERS, LANES, VECTOR, sigmoid

Floats = NDArray[np.float32]

kernel = jit(nogil=True, _nrt=False, error_model="numpy", no_cfunc_wrapper=True)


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


@kernel
def address(array: Floats) -> int:
    """Quicker than `array.ctypes.data`."""
    return row(array, 0)


def across_lanes(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """All the lanes, combined in each."""
    for halvings in range(1, LANES.bit_length()):
        turn = INTEGERS([lane ^ (LANES >> halvings) for lane in range(LANES)])
        vector = combine(vector, builder.shuffle_vector(vector, vector, turn))
    return vector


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
