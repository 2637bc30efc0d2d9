"""Laying matrices out for the products.

In bfloat16, two neighbours along the summed axis share the 32 bits of one float32, and all else is the same.
"""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from semcomp.engine.cpu.tiles import PANEL
from semcomp.native import lanes
from semcomp.native.lanes import FLOATS, INTEGERS, LANES, VECTOR, Row, get, put
from semcomp.native.rows import Addresses, kernel

_PAIRS = 16
"""The pairs in a row of an AMX tile. The summed axis is padded with zeros to a multiple of this."""


class Matrix(NamedTuple):
    """The right-hand side of a product, [depth, columns], in panels of [`panel_depth`, PANEL] from an address on."""

    panels: int
    depth: int
    columns: int


@kernel
def panel_depth(depth: int, paired: bool) -> int:
    return (depth + 2 * _PAIRS - 1) // (2 * _PAIRS) * _PAIRS if paired else depth


def panel_count(columns: int) -> int:
    return -(-columns // PANEL)


@intrinsic
def transpose(typing: Any, source: Any, step: Any, rows: Any, columns: Any, target: Any, target_step: Any) -> Any:
    """Transpose a square of LANES numbers a side, of which only `rows` by `columns` exist; the rest count as zero."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        source, step, rows, columns, target, target_step = values
        whole, half, square = source.type, LANES // 2, []
        for row in map(whole, range(LANES)):
            count = builder.select(builder.icmp_signed("<", row, rows), columns, whole(0))
            square.append(lanes.load(builder, builder.add(source, builder.mul(row, step)), count))
        # Riffling the upper rows with the lower ones log2(LANES) times transposes a square.
        riffles = [lanes.INTEGERS([start + i // 2 + i % 2 * LANES for i in range(LANES)]) for start in (0, half)]
        for _ in range(LANES.bit_length() - 1):
            square = [builder.shuffle_vector(square[i], square[half + i], r) for i in range(half) for r in riffles]
        for row, vector in zip(map(whole, range(LANES)), square, strict=True):
            with builder.if_then(builder.icmp_signed("<", row, columns), likely=True):
                lanes.store(builder, builder.add(target, builder.mul(row, target_step)), vector)

    return types.void(*[types.int64] * 6), emit


@intrinsic
def prefetch(typing: Any, place: Any) -> Any:
    """Ask for a cache line. An address that does not exist does no harm."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        line = builder.inttoptr(values[0], FLOATS.as_pointer())
        lanes.llvm_call(builder, "llvm.prefetch.p0", ir.VoidType(), line, *map(ir.IntType(32), (0, 2, 1)))

    return types.void(types.int64), emit


def _rounded(builder: Any, value: Any) -> Any:
    """Its bits, of which the upper half are the nearest bfloat16."""
    return builder.add(builder.bitcast(value, INTEGERS), INTEGERS([0x8000] * LANES))


@intrinsic
def _pair(typing: Any, low: Any, high: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low, high = (_rounded(builder, value) for value in values)
        halves = builder.lshr(low, INTEGERS([16] * LANES)), builder.and_(high, INTEGERS([-0x10000] * LANES))
        return builder.bitcast(builder.or_(*halves), FLOATS)

    return VECTOR(VECTOR, VECTOR), emit


@intrinsic
def _neighbours_paired(typing: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves = ir.VectorType(ir.IntType(16), 2 * LANES)
        upper = ir.VectorType(INTEGERS.element, 2 * LANES)(list(range(1, 4 * LANES, 2)))
        both = (builder.bitcast(_rounded(builder, value), halves) for value in values)
        return builder.bitcast(builder.shuffle_vector(*both, upper), FLOATS)

    return VECTOR(VECTOR, VECTOR), emit


@kernel
def pair_along(row: Row, count: int, pairs: Row) -> None:
    for k in range(0, panel_depth(count, True), LANES):
        both = _neighbours_paired(get(row, 0, (2 * k, count)), get(row, 0, (2 * k + LANES, count)))
        put(pairs + 4 * k, 0, (0, LANES), both)


@kernel
def pair_across(rows: Addresses, k: int, start: int, stop: int, pairs: Row, room: int) -> None:
    """Columns `start` to `stop` of the `k`-th two rows, and zeros up to `room` pairs. Rows past the last are zeros."""
    low, high = rows[min(2 * k, len(rows) - 1)], rows[min(2 * k + 1, len(rows) - 1)]
    low_stop, high_stop = stop * (2 * k < len(rows)), stop * (2 * k + 1 < len(rows))
    for column in range(0, room, LANES):
        both = _pair(get(low, 0, (start + column, low_stop)), get(high, 0, (start + column, high_stop)))
        put(pairs + 4 * column, 0, (0, LANES), both)


@kernel
def lay_out(rows: Addresses, matrix: Matrix, start: int, stop: int, paired: bool) -> None:
    """Fill panels `start` to `stop` from the matrix's rows."""
    depth = panel_depth(matrix.depth, paired)
    for k in range(depth):
        for panel in range(start, stop):
            out = matrix.panels + 4 * PANEL * (panel * depth + k)
            if paired:
                pair_across(rows, k, panel * PANEL, matrix.columns, out, PANEL)
            else:
                for column in range(0, PANEL, LANES):
                    put(out + 4 * column, 0, (0, LANES), get(rows[k], 0, (panel * PANEL + column, matrix.columns)))


@kernel
def lay_out_transposed(first: Row, step: int, matrix: Matrix, start: int, stop: int, paired: bool, room: Row) -> None:
    """`lay_out` from the matrix's columns, which lie `step` bytes apart. Pairs are made in `room`."""
    depth = panel_depth(matrix.depth, paired)
    for column in range(start * PANEL, stop * PANEL, LANES):
        count, source, source_step = matrix.columns - column, first + column * step, step
        if paired:
            for index in range(min(count, LANES)):
                pair_along(source + index * step, matrix.depth, room + 4 * index * depth)
            source, source_step = room, 4 * depth
        out = matrix.panels + 4 * (column // PANEL * depth * PANEL + column % PANEL)
        # The processor cannot foresee these strides, so each square asks for as much of the next columns and panel.
        coming, later = first + (column + LANES) * step, out + 4 * depth * PANEL
        for k in range(0, depth, LANES):
            for index in range(LANES):
                prefetch(coming + index * step + 4 * k)
                prefetch(later + 4 * PANEL * (k + index))
            transpose(source + 4 * k, source_step, count, depth - k, out + 4 * PANEL * k, 4 * PANEL)
