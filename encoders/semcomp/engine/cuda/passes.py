"""The Triton kernels. A program takes whole trees through all their levels, so no program waits for another.

SIZE, STATE, READS and GATES are the widths of a block, a state, what a parent reads of each child, and the product's
output. CLOSE is None unless parents take a second product. Threads of a program hand each other rows through global
memory, hence the barriers.
"""

import triton
import triton.language as tl

from semcomp.engine.cuda.operations import add, get, put

ROWS = tl.constexpr(16)
COLUMNS = tl.constexpr(128)
DEPTH = tl.constexpr(32)


@triton.jit
def _at(start: tl.tensor, live: tl.tensor, size: tl.constexpr) -> tl.tuple:
    columns = start + tl.arange(0, COLUMNS)[None, :]
    return columns, live & (columns < size), size


@triton.jit
def _product(
    rows: tl.tensor, live: tl.tensor, matrix: tl.tensor, at: tl.tuple, INNER: tl.constexpr, STRIDE: tl.constexpr
) -> tl.tensor:
    """The columns `at` of rows × matrix, whose INNER rows lie STRIDE apart. The sums are in float32."""
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, INNER, DEPTH):
        k = start + tl.arange(0, DEPTH)
        a = tl.load(rows + k[None, :], live & (k[None, :] < INNER), 0.0, cache_modifier=".cg")
        b = tl.load(matrix + k[:, None] * STRIDE + at[0], (k[:, None] < INNER) & (at[0] < at[2]), 0.0)
        total = tl.dot(a.to(b.dtype), b, total, input_precision="ieee")
    return total


@triton.jit
def _tile(first: tl.tensor, stop: tl.tensor) -> tl.tuple:
    row = (first + tl.arange(0, ROWS)[:, None]).to(tl.int64)
    return row, row < stop


@triton.jit(do_not_specialize=["words"])
def leaves(
    gates: tl.tensor,
    states: tl.tensor,
    d_states: tl.tensor,
    words: tl.tensor,
    KERNEL: tl.constexpr,
    DOWN: tl.constexpr,
    SIZE: tl.constexpr,
    STATE: tl.constexpr,
    GATES: tl.constexpr,
) -> None:
    row, live = _tile(tl.program_id(0) * ROWS, words)
    for start in range(0, SIZE, COLUMNS):
        if DOWN:
            KERNEL(gates + row * GATES, states + row * STATE, d_states + row * STATE, _at(start, live, SIZE))
        else:
            KERNEL(gates + row * GATES, states + row * STATE, _at(start, live, SIZE))


@triton.jit(do_not_specialize=["words", "children", "levels", "parts"])
def trees_up(
    inputs: tl.tensor,
    gates: tl.tensor,
    states: tl.tensor,
    transposed: tl.tensor,
    bias: tl.tensor,
    seconds: tl.tensor,
    second_transposed: tl.tensor,
    second_bias: tl.tensor,
    children: tl.tensor,
    levels: tl.tensor,
    parts: tl.tensor,
    words: tl.tensor,
    KERNEL: tl.constexpr,
    CLOSE: tl.constexpr,
    SIZE: tl.constexpr,
    STATE: tl.constexpr,
    READS: tl.constexpr,
    GATES: tl.constexpr,
) -> None:
    part = tl.program_id(0)
    for level in range(tl.load(parts + 2 * part), tl.load(parts + 2 * part + 2)):
        stop = tl.load(levels + level + 1) - words
        for first in range(tl.load(levels + level) - words, stop, ROWS):
            row, live = _tile(first, stop)
            left = states + tl.load(children + 2 * row, live, 0) * STATE
            right = states + tl.load(children + 2 * row + 1, live, 0) * STATE
            row_inputs, row_gates = inputs + row * 2 * READS, gates + row * GATES
            for start in range(0, READS, COLUMNS):
                at = _at(start, live, READS)
                put(row_inputs, 0, at, get(left, 0, at))
                put(row_inputs, 1, at, get(right, 0, at))
            tl.debug_barrier()
            for start in range(0, GATES, COLUMNS):
                at = _at(start, live, GATES)
                total = _product(row_inputs, live, transposed, at, 2 * READS, GATES)
                put(row_gates, 0, at, total + tl.load(bias + at[0], at[0] < GATES, 0.0))
            tl.debug_barrier()
            for start in range(0, SIZE, COLUMNS):
                KERNEL(row_gates, left, right, states + (words + row) * STATE, _at(start, live, SIZE))
            if CLOSE is not None:
                parent, row_second = states + (words + row) * STATE, seconds + row * SIZE
                tl.debug_barrier()
                for start in range(0, SIZE, COLUMNS):
                    at = _at(start, live, SIZE)
                    total = _product(parent + (STATE - SIZE), live, second_transposed, at, SIZE, SIZE)
                    put(row_second, 0, at, total + tl.load(second_bias + at[0], at[0] < SIZE, 0.0))
                tl.debug_barrier()
                for start in range(0, SIZE, COLUMNS):
                    CLOSE(row_gates, row_second, parent, _at(start, live, SIZE))
        tl.debug_barrier()


@triton.jit(do_not_specialize=["words", "children", "levels", "parts"])
def trees_down(
    gates: tl.tensor,
    states: tl.tensor,
    d_states: tl.tensor,
    weight: tl.tensor,
    seconds: tl.tensor,
    second_weight: tl.tensor,
    children: tl.tensor,
    levels: tl.tensor,
    parts: tl.tensor,
    words: tl.tensor,
    KERNEL: tl.constexpr,
    CLOSE: tl.constexpr,
    SIZE: tl.constexpr,
    STATE: tl.constexpr,
    READS: tl.constexpr,
    GATES: tl.constexpr,
) -> None:
    part = tl.program_id(0)
    top = tl.load(parts + 2 * part + 2) - 1
    for step in range(top + 1 - tl.load(parts + 2 * part)):
        stop = tl.load(levels + top - step + 1) - words
        for first in range(tl.load(levels + top - step) - words, stop, ROWS):
            row, live = _tile(first, stop)
            left = tl.load(children + 2 * row, live, 0) * STATE
            right = tl.load(children + 2 * row + 1, live, 0) * STATE
            parent, row_gates = (words + row) * STATE, gates + row * GATES
            d_left, d_right = d_states + left, d_states + right
            if CLOSE is not None:
                row_second = seconds + row * SIZE
                for start in range(0, SIZE, COLUMNS):
                    CLOSE(row_gates, row_second, states + parent, d_states + parent, _at(start, live, SIZE))
                tl.debug_barrier()
                for start in range(0, SIZE, COLUMNS):
                    at = _at(start, live, SIZE)
                    total = _product(row_second, live, second_weight, at, SIZE, SIZE)
                    add(d_states + parent + (STATE - SIZE), 0, at, total)
                tl.debug_barrier()
            for start in range(0, SIZE, COLUMNS):
                at = _at(start, live, SIZE)
                KERNEL(
                    row_gates, states + left, states + right, states + parent, d_states + parent, d_left, d_right, at
                )
            tl.debug_barrier()
            for start in range(0, READS, COLUMNS):
                at = _at(start, live, READS)
                add(d_left, 0, at, _product(row_gates, live, weight, at, GATES, 2 * READS))
                add(d_right, 0, at, _product(row_gates, live, weight + READS, at, GATES, 2 * READS))
        tl.debug_barrier()
