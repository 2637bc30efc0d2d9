"""numba's compilers, with their machine code cached wherever it can be written."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.caching import FunctionCache


def jit(**options: Any) -> Callable[[Callable], Any]:
    """`numba.njit`, cached."""
    return lambda function: _cached(numba.njit, function, options)


def cfunc(signature: Any, function: Callable) -> Any:
    """`numba.cfunc`, cached."""
    return _cached(numba.cfunc, function, {"sig": signature})


def _cached(compiler: Callable, function: Callable, options: dict[str, Any]) -> Any:
    """Cached in one of numba's own folders if it is writable, else in semcomp's cache, else not at all."""
    if _has_place(function):
        return compiler(cache=True, **options)(function)
    from semcomp.io.cache import cache_folder

    before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder() / "numba")
    try:
        return compiler(cache=_has_place(function), **options)(function)
    finally:
        numba.config.CACHE_DIR = before


def _has_place(function: Callable) -> bool:
    try:
        FunctionCache(function)
    except RuntimeError:
        return False
    return True
