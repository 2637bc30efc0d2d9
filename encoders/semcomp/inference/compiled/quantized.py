"""A linear layer with dynamic int16 quantization: a scale for each output's weights, and one for each row of input.

So a row's result does not depend on the rows beside it. The integers are as large as they can be with no sum
overflowing an int32, or about 12 bits. With 8, the shipped embedders have texts at a cosine of 0.997 with float32.
Under `finely_quantized` a row is scaled by its length, not its largest number, which gains about two bits.
A cell of 32 bits holds two neighbours along the summed axis; without AVX2, it holds one number as a float32.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from semcomp.native import lanes
from semcomp.native.lanes import FEATURES, FLOATS, INTEGERS, LANES, across_lanes, larger, moved
from semcomp.native.rows import Floats, floats, kernel, norm, row

_VNNI, _PAIRS = ("avx512vnni", "avx512bw") if LANES == 16 else ("avxvnni", "avx2")
PER_CELL = 2 if _PAIRS in FEATURES else 1
HEIGHT, _VECTORS = 6, 4 if LANES == 16 else 2
_PANEL = _VECTORS * LANES
_STEP, _BIAS, _IS_FINE, _HEADER = range(4)
"""The rows of a panel before its weights."""
_MOST, _LONGEST = 2**15 - 1, 45_000
"""By Cauchy–Schwarz, the product of two rows of that length fits an int32, with room for their rounding."""
_FINE = ContextVar("fine", default=False)

_TINY = 1e-30
_SHORT, _WHOLE = ir.IntType(16), ir.IntType(64)


@contextmanager
def finely_quantized(wanted: bool = True) -> Iterator[None]:
    """For the layers that are built inside the block. A classifier's head magnifies the error of its encoder."""
    token = _FINE.set(wanted)
    try:
        yield
    finally:
        _FINE.reset(token)


@intrinsic
def _quantize(typing: Any, source: Any, size: Any, limit: Any, least: Any, target: Any) -> Any:
    """Write a row's scale, and then its cells. `target` needs room for 1 + size + LANES numbers.

    The row's largest magnitude becomes `limit`; or `least` does, if that is larger.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        source, size, limit, least, target = values
        limit = lanes.splat(builder, builder.sitofp(limit, FLOATS.element))
        columns = _WHOLE(0), size, _WHOLE(LANES)

        def numbers(column: Any) -> Any:
            return lanes.load(builder, moved(builder, source, column, 4), builder.sub(size, column))

        largest = cgutils.alloca_once_value(builder, lanes.splat(builder, least))
        with cgutils.for_range_slice(builder, *columns) as (column, _):
            sizes = lanes.llvm_call(builder, f"llvm.fabs.v{LANES}f32", FLOATS, numbers(column))
            builder.store(larger(builder, sizes, builder.load(largest)), largest)
        overall = across_lanes(builder, builder.load(largest), lambda a, b: larger(builder, a, b))
        lanes.store(builder, target, builder.fdiv(overall, limit))
        factor = builder.fdiv(limit, overall)
        # Adding 1.5 × 2^23 rounds to an integer, and leaves it in the lowest bits.
        shift = FLOATS([1.5 * 2**23] * LANES)
        with cgutils.for_range_slice(builder, *columns) as (column, _):
            cells = lanes.multiply_add(builder, numbers(column), factor, shift)
            if PER_CELL == 1:
                cells = builder.fsub(cells, shift)
            else:
                cells = builder.trunc(builder.bitcast(cells, INTEGERS), ir.VectorType(_SHORT, LANES))
            place = moved(builder, builder.add(target, _WHOLE(4)), column, 4 // PER_CELL)
            builder.store(cells, builder.inttoptr(place, cells.type.as_pointer()), align=1)

    return types.void(types.int64, types.int64, types.int64, types.float32, types.int64), emit


def _multiply_add(builder: Any, inputs: Any, weights: Any, total: Any) -> Any:
    if PER_CELL == 1:
        return lanes.multiply_add(builder, inputs, weights, total)
    total = builder.bitcast(total, INTEGERS)
    if _VNNI in FEATURES:
        cells = (builder.bitcast(operand, INTEGERS) for operand in (inputs, weights))
        total = lanes.llvm_call(builder, f"llvm.x86.avx512.vpdpwssd.{32 * LANES}", INTEGERS, total, *cells)
    else:
        name = "llvm.x86.avx512.pmaddw.d.512" if LANES == 16 else "llvm.x86.avx2.pmadd.wd"
        pairs = (builder.bitcast(operand, ir.VectorType(_SHORT, 2 * LANES)) for operand in (inputs, weights))
        total = builder.add(total, lanes.llvm_call(builder, name, INTEGERS, *pairs))
    return builder.bitcast(total, FLOATS)


def _emit_tile(builder: Any, height: int, arguments: Sequence[Any]) -> None:
    inputs, input_stride, panel, panel_rows, out, out_stride = arguments

    def cell(index: int, column: Any) -> Any:
        place = moved(builder, moved(builder, inputs, index, input_stride), column, 4)
        return lanes.splat(builder, builder.load(builder.inttoptr(place, FLOATS.element.as_pointer())))

    def of_panel(index: Any) -> list[Any]:
        start = moved(builder, panel, index, 4 * _PANEL)
        return [lanes.load(builder, moved(builder, start, vector, 4 * LANES)) for vector in range(_VECTORS)]

    sums = [[cgutils.alloca_once_value(builder, FLOATS(None)) for _ in range(_VECTORS)] for _ in range(height)]
    with cgutils.for_range_slice(builder, _WHOLE(_HEADER), panel_rows, _WHOLE(1)) as (index, count):
        weights = of_panel(index)
        for line, totals in enumerate(sums):
            left = cell(line, builder.add(count, _WHOLE(1)))
            for total, right in zip(totals, weights, strict=True):
                builder.store(_multiply_add(builder, left, right, builder.load(total)), total)
    for line, totals in enumerate(sums):
        target = moved(builder, out, line, out_stride)
        for vector, (total, step, bias) in enumerate(zip(totals, of_panel(_STEP), of_panel(_BIAS), strict=True)):
            total = builder.load(total)
            total = builder.sitofp(builder.bitcast(total, INTEGERS), FLOATS) if PER_CELL > 1 else total
            result = lanes.multiply_add(builder, builder.fmul(total, step), cell(line, 0), bias)
            lanes.store(builder, moved(builder, target, vector, 4 * LANES), result)


@intrinsic
def _tile(typing: Any, rows: Any, arguments: Any) -> Any:
    """Quantized rows times one panel. `arguments`: inputs, their stride, the panel, its rows, out, its stride."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arguments, done = cgutils.unpack_tuple(builder, values[1]), builder.append_basic_block()
        switch = builder.switch(values[0], done)
        for height in range(1, HEIGHT + 1):
            switch.add_case(_WHOLE(height), block := builder.append_basic_block())
            builder.position_at_end(block)
            _emit_tile(builder, height, arguments)
            builder.branch(done)
        builder.position_at_end(done)

    return types.void(types.int64, types.UniTuple(types.int64, 6)), emit


@kernel
def _largest(size: int) -> int:
    return min(int(math.sqrt((2**31 - 1) / size)), _MOST)


@kernel
def multiply(inputs: Floats, size: int, panels: Floats, out: Floats, room: Floats) -> None:
    """`room` is as `QuantizedLinear.room` gives it."""
    fine = panels[0, _IS_FINE, 0] > 0
    for first in range(0, len(inputs), HEIGHT):
        height = min(HEIGHT, len(inputs) - first)
        for line in range(height):
            source = row(inputs, first + line)
            least = max(norm(source, size) * (_MOST / _LONGEST), _TINY) if fine else _TINY
            _quantize(source, size, _MOST if fine else _largest(size), np.float32(least), row(room, line))
        for panel in range(len(panels)):
            target = row(out, first) + 4 * _PANEL * panel
            _tile(height, (row(room, 0), room.strides[0], row(panels, panel), panels.shape[1], target, out.strides[0]))


class QuantizedLinear:
    """It reads the first `size` columns of its input. Its output has spare columns, up to a whole panel."""

    def __init__(self, weight: Floats, bias: Floats) -> None:
        (outputs, self.size), cells = weight.shape, -(-weight.shape[1] // PER_CELL)
        self.width = outputs + -outputs % _PANEL
        weights = np.zeros((self.width, cells * PER_CELL), np.float32)
        weights[:outputs, : self.size] = weight
        header = np.zeros((self.width, _HEADER), np.float32)
        header[:, _STEP] = np.abs(weights).max(axis=1).clip(_TINY) / _largest(self.size)
        if _FINE.get():
            steps = np.maximum(np.abs(weights).max(axis=1) / _MOST, np.linalg.norm(weights, axis=1) / _LONGEST)
            header[:, _STEP], header[:, _IS_FINE] = steps.clip(_TINY), 1
        header[:outputs, _BIAS] = bias
        numbers = np.rint(weights / header[:, _STEP, None]).astype(np.int16 if PER_CELL == 2 else np.float32)
        laid_out = np.hstack([header, numbers.view(np.float32)]).reshape(-1, _PANEL, _HEADER + cells).swapaxes(1, 2)
        self.panels = _aligned(laid_out)

    @classmethod
    def named(cls, weights: Mapping[str, Floats], name: str) -> Self:
        return cls(weights[f"{name}.weight"], weights[f"{name}.bias"])

    def room(self) -> Floats:
        return floats(HEIGHT, 1 + self.size + LANES)

    def __call__(self, inputs: Floats) -> Floats:
        multiply(inputs, self.size, self.panels, out := floats(len(inputs), self.width), self.room())
        return out


def _aligned(array: Floats) -> Floats:
    """A copy in which no vector straddles two lines of the cache."""
    room = floats(array.size + 16)
    copy = room[-room.ctypes.data % 64 // 4 :][: array.size].reshape(array.shape)
    copy[...] = array
    return copy
