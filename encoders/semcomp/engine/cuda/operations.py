"""The operations of `semcomp.engine.kernel` in Triton, on a tile of rows at a time.

A row is a column of pointers, [rows, 1]. `at` is (columns [1, n], the mask of cells that exist, the size of a block).
"""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import triton
import triton.language as tl


@triton.jit
def get(row: tl.tensor, block: tl.tensor, at: tl.tuple) -> tl.tensor:
    # Past the L1 cache, which does not see atomic additions.
    return tl.load(row + block * at[2] + at[0], at[1], 0.0, cache_modifier=".cg")


@triton.jit
def put(row: tl.tensor, block: tl.tensor, at: tl.tuple, value: tl.tensor) -> None:
    tl.store(row + block * at[2] + at[0], value, at[1])


@triton.jit
def add(row: tl.tensor, block: tl.tensor, at: tl.tuple, value: tl.tensor) -> None:
    tl.atomic_add(row + block * at[2] + at[0], value, at[1], sem="relaxed")


@triton.jit
def width(at: tl.tuple) -> tl.tensor:
    return at[2]


@triton.jit
def get_one(row: tl.tensor, index: tl.tensor, at: tl.tuple) -> tl.tensor:
    return tl.load(row + index + 0 * at[0], at[1], 0.0, cache_modifier=".cg")


@triton.jit
def add_sum(row: tl.tensor, index: tl.tensor, at: tl.tuple, value: tl.tensor) -> None:
    live = tl.max(at[1].to(tl.int32), axis=1, keep_dims=True) > 0
    tl.atomic_add(row + index, tl.sum(tl.where(at[1], value, 0.0), axis=1, keep_dims=True), live, sem="relaxed")


@triton.jit
def sigmoid(x: tl.tensor) -> tl.tensor:
    return 1 / (1 + tl.exp(-x))


@triton.jit
def tanh(x: tl.tensor) -> tl.tensor:
    return 2 * sigmoid(2 * x) - 1


@cache
def compiled(kernel: Callable | None) -> Any:
    """A cell's kernel, with the names that it calls bound to the operations above."""
    if kernel is None:
        return None
    names = {"get": get, "put": put, "add": add, "sigmoid": sigmoid, "tanh": tanh}
    names |= {"width": width, "get_one": get_one, "add_sum": add_sum}
    names |= {"tl": tl, "Row": tl.tensor, "At": tl.tuple}
    return triton.jit(FunctionType(kernel.__code__, kernel.__globals__ | names))
