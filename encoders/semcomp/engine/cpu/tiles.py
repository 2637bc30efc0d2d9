"""The innermost part of a matrix product: a tile of the result, summed in registers.

A BLAS lays its right-hand matrix out afresh at every call, which costs more than the product itself on the few rows
of a tree's upper levels. With this kernel the weights are laid out once for the whole batch.
"""

from functools import cache, partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from semcomp.native import lanes
from semcomp.native.jit import cfunc
from semcomp.native.lanes import FEATURES, FLOATS, LANES

TILE_ROWS = 6
_VECTORS = 4 if FEATURES & {"avx512f", "neon"} else 2
PANEL = _VECTORS * LANES
"""The columns of a tile. Its sums take 24 of a processor's 32 vector registers, or 12 of 16."""

_ARGUMENTS = types.UniTuple(types.int64, 9)


class _BFloat(ir.types.Type):
    """LLVM's type, which llvmlite lacks."""

    def _to_string(self) -> str:
        return "bfloat"


_HALVES = ir.VectorType(_BFloat(), 2 * LANES)


def _multiply_add_pairs(builder: Any, a: Any, b: Any, total: Any) -> Any:
    """Each lane of `a` and `b` holds two bfloat16 numbers, and both products go into its float32 total."""
    halves = (builder.bitcast(pairs, _HALVES) for pairs in (a, b))
    return lanes.llvm_call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", FLOATS, total, *halves)


def _emit_shape(
    builder: Any, arguments: list[Any], height: int, vectors: int, multiply_add: Any, transposed: bool
) -> None:
    sources, source_offset, b, depth, first, targets, target_offset, _, columns = arguments
    whole, moved = sources.type, partial(lanes.moved, builder)

    def row_of(table: Any, index: Any, offset: Any) -> Any:
        return builder.add(builder.load(builder.inttoptr(moved(table, index, 8), whole.as_pointer())), offset)

    sums = [[cgutils.alloca_once_value(builder, FLOATS(None)) for _ in range(vectors)] for _ in range(height)]
    rows = [] if transposed else [row_of(sources, row, source_offset) for row in range(height)]
    with cgutils.for_range(builder, depth) as loop:
        if transposed:
            column = row_of(sources, loop.index, source_offset)
            numbers = [moved(column, row, 4) for row in range(height)]
            # The processor cannot foresee these scattered reads, so each asks for the cache line of a later tile.
            ahead = builder.inttoptr(moved(column, 1, 64), FLOATS.as_pointer())
            lanes.llvm_call(builder, "llvm.prefetch.p0", ir.VoidType(), ahead, *map(ir.IntType(32), (0, 2, 1)))
        else:
            numbers = [moved(row, loop.index, 4) for row in rows]
        right = [lanes.load(builder, moved(moved(b, loop.index, 4 * PANEL), v, 4 * LANES)) for v in range(vectors)]
        for number, totals in zip(numbers, sums, strict=True):
            left = lanes.splat(builder, builder.load(builder.inttoptr(number, FLOATS.element.as_pointer())))
            for total, vector in zip(totals, right, strict=True):
                builder.store(multiply_add(builder, left, vector, builder.load(total)), total)
    for row in range(height):
        target = row_of(targets, row, target_offset)
        start = builder.select(builder.icmp_signed("==", first, whole(0)), target, builder.add(first, target_offset))
        for v, total in enumerate(sums[row]):
            count = builder.sub(columns, whole(v * LANES)) if v == vectors - 1 else None
            result = builder.fadd(lanes.load(builder, moved(start, v, 4 * LANES), count), builder.load(total))
            lanes.store(builder, moved(target, v, 4 * LANES), result, count)


def _tile_of(multiply_add: Any, transposed: bool = False) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arguments = cgutils.unpack_tuple(builder, values[0])
        rows, columns = arguments[-2:]
        whole = rows.type
        vectors = builder.udiv(builder.add(columns, whole(LANES - 1)), whole(LANES))
        done = builder.append_basic_block()
        switch = builder.switch(builder.add(builder.mul(rows, whole(_VECTORS)), vectors), done)
        for height in range(1, TILE_ROWS + 1):
            for width in range(1, _VECTORS + 1):
                switch.add_case(whole(height * _VECTORS + width), block := builder.append_basic_block())
                builder.position_at_end(block)
                _emit_shape(builder, arguments, height, width, multiply_add, transposed)
                builder.branch(done)
        builder.position_at_end(done)

    return intrinsic(lambda typing, arguments: (types.void(_ARGUMENTS), emit))


_floats, _pairs = _tile_of(lanes.multiply_add), _tile_of(_multiply_add_pairs)
_transposed = _tile_of(lanes.multiply_add, transposed=True)


def _float_tile(arguments: tuple[int, ...]) -> None:
    _floats(arguments)


def _pair_tile(arguments: tuple[int, ...]) -> None:
    _pairs(arguments)


def _transposed_tile(arguments: tuple[int, ...]) -> None:
    _transposed(arguments)


@cache
def tile(bfloat16: bool) -> Any:
    """out = first + a b, for up to TILE_ROWS rows and one panel b, [depth, PANEL].

    It takes one tuple: (sources, offset, b, depth, first, targets, offset, rows, columns). `sources` and `targets` are
    the addresses of lists of addresses, of the rows of a and of out, to each of which its offset in bytes is added.
    `first` is one row for all, with the offset of `targets`; or 0 for out itself.
    """
    return cfunc(types.void(_ARGUMENTS), _pair_tile if bfloat16 else _float_tile)


@cache
def transposed_tile() -> Any:
    """The float32 `tile`, with the columns of a in `sources`."""
    return cfunc(types.void(_ARGUMENTS), _transposed_tile)
