"""Which code multiplies bfloat16 on this processor.

The choice rests on what the processor is and never on a timing, so two runs on one machine round alike.
"""

import ctypes
import os
from collections.abc import Set
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch

from semcomp.engine.cpu.tiles import PANEL
from semcomp.native.lanes import FEATURES

_TORCH = ctypes.CDLL(torch._C.__file__)
_BRGEMM = "_ZN2at6native7cpublas6brgemmEllllllbPKN3c108BFloat16ES5_Pfb"
_RELEASE = "_ZN2at6native7cpublas14brgemm_releaseEb"
_COULD_PACK = "_ZN2at6native7cpublas10could_packEN3c1010ScalarTypeE"
_BFLOAT16 = 15
"""Its number in c10::ScalarType."""


class OneDnn(NamedTuple):
    """The addresses of `at::native::cpublas::brgemm` for bfloat16, and of `brgemm_release`.

    They are PyTorch's entry to oneDNN's kernel for one small product, which runs on AMX where there is one.
    """

    multiply: int = 0
    release: int = 0


@cache
def _exported() -> OneDnn | None:
    # oneDNN can be told to use less than the processor has, and below AVX-512 the kernel throws.
    cap = (os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA") or "ALL").upper()
    wide = {"avx512bw", "avx512dq", "avx512vl"} <= FEATURES and not cap.startswith(("SSE", "AVX2")) and cap != "AVX"
    if not (wide and torch.backends.mkldnn.is_available()):
        return None
    functions: list[Any] = [getattr(_TORCH, name, None) for name in (_BRGEMM, _RELEASE, _COULD_PACK)]
    return OneDnn(*(ctypes.cast(one, ctypes.c_void_p).value or 0 for one in functions[:2])) if all(functions) else None


def onednn() -> OneDnn | None:
    """None if PyTorch lacks the kernel, or would refuse to run it."""
    library = _exported() if torch._C._get_mkldnn_enabled() else None
    return library if library and _is_exact(library) else None


@cache
def _uses_amx() -> bool:
    """This takes in the system's permission, and `ONEDNN_MAX_CPU_ISA`."""
    return ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_int8)((_COULD_PACK, _TORCH))(_BFLOAT16)


@cache
def _is_exact(library: OneDnn) -> bool:
    """Whether it reads the panels as they are laid out here, tested by a matmul of small integers."""
    rows, depth, random = 32, 64, np.random.default_rng(0)
    a, b = (random.integers(-8, 9, shape).astype(np.float32) for shape in ((rows, depth), (depth, PANEL)))
    paired = b.reshape(-1, 2, PANEL).transpose(0, 2, 1).copy()
    left, right = ((matrix.view(np.uint32) >> 16).astype(np.uint16) for matrix in (a, paired))
    out = np.empty((rows, PANEL), np.float32)
    arguments = rows, PANEL, depth, depth, PANEL, PANEL, 0, left.ctypes.data, right.ctypes.data, out.ctypes.data, 1
    ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(arguments))(library.multiply)(*arguments)
    ctypes.CFUNCTYPE(None, ctypes.c_bool)(library.release)(True)
    return np.array_equal(out, a @ b)


def best_for(features: Set[str], amx: bool) -> str | None:
    """On Intel's processors the AVX-512 BF16 instruction is no quicker than float32's. Only AMD's have SSE4a."""
    if amx:
        return "onednn"
    return "avx512" if {"avx512bf16", "sse4a"} <= features else None


def bfloat16_products() -> str | None:
    """The bfloat16 matmul backend: `onednn`, `avx512` for semcomp's own tiles, or None where float32 is quicker.

    `SEMCOMP_BFLOAT16` chooses either of the two, if it can run here, or `off`.
    """
    asked = os.environ.get("SEMCOMP_BFLOAT16")
    if asked == "off":
        return None
    if (asked == "onednn" and onednn()) or (asked == "avx512" and "avx512bf16" in FEATURES):
        return asked
    return best_for(FEATURES, "amx-bf16" in FEATURES and onednn() is not None and _uses_amx())
