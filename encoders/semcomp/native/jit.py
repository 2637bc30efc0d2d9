"""numba's compilers, with their machine code cached wherever it can be written."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from semcomp.serialization.version import __version__


class _LoadingCache(FunctionCache):
    """numba's own sets up the whole compiler before it looks, SciPy's BLAS included, which takes 0.5 s and 50 MB.

    Machine code for arrays needs only the runtime, if it calls that. On a miss, the compiler sets itself up.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            if (stored := self._cache_file.load(self._index_key(sig, target_context.codegen()))) is None:
                return None
            _name, _kind, (machine_code, _bitcode) = stored[0]
            if b"NRT_" in machine_code:
                rtsys.initialize(target_context)
            return self._impl.rebuild(target_context, stored)


def _njit(cache: bool, **options: Any) -> Callable[[Callable], Any]:
    def compiled(function: Callable) -> Any:
        dispatcher = numba.njit(**options)(function)
        if cache:
            dispatcher._cache = _LoadingCache(function)
        return dispatcher

    return compiled


def jit(**options: Any) -> Callable[[Callable], Any]:
    """`numba.njit`, cached. It is for numbers and arrays, and not for strings."""
    return lambda function: _cached(_njit, function, options)


def cfunc(signature: Any, function: Callable) -> Any:
    """`numba.cfunc`, cached."""
    return _cached(numba.cfunc, function, {"sig": signature})


def _cached(compiler: Callable, function: Callable, options: dict[str, Any]) -> Any:
    """Cached in one of numba's own folders if it is writable, else in semcomp's cache, else not at all.

    Its files are named for the release, for numba fails on an index that names a class which is gone.
    """
    code = function.__code__.replace(co_qualname=f"{function.__qualname__}_{__version__.replace('.', '_')}")
    function = FunctionType(code, function.__globals__, None, function.__defaults__, function.__closure__)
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
