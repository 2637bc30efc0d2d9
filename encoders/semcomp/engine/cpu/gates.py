"""A cell's kernel, compiled with its loop over a row's columns.

Called for one vector at a time, a kernel with many arguments takes twice as long.
"""

import inspect
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numba
from numba import types

from semcomp.native.jit import cfunc
from semcomp.native.lanes import LANES, Row

_cell_kernel: Any = None
"""Each copy of `_over_columns` has its own."""


def _over_columns(rows: tuple[Row, ...], size: int) -> None:
    for column in range(0, size, LANES):
        arguments = (*rows, (column, size))
        _cell_kernel(*arguments)


@cache
def row_kernel(kernel: Callable) -> Any:
    """A `cfunc` that takes the kernel's rows, and then the size of their blocks."""
    rows, own = len(inspect.signature(kernel).parameters) - 1, kernel.__code__
    signature = types.void(types.UniTuple(types.int64, rows), types.int64)
    # The loop takes the kernel's name and place, so numba's cache drops it when the kernel's file changes.
    place: dict[str, Any] = {"co_filename": own.co_filename, "co_firstlineno": own.co_firstlineno}
    code = _over_columns.__code__.replace(co_qualname=f"{kernel.__qualname__}_row", **place)
    inlined = numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)(kernel)
    loop = FunctionType(code, {"__name__": kernel.__module__, "LANES": LANES, "_cell_kernel": inlined})
    # Closures share a name and a place, so the cache could not tell them apart.
    return numba.cfunc(signature)(loop) if kernel.__closure__ else cfunc(signature, loop)
