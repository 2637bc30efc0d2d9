"""Which code multiplies bfloat16 on this processor.

The choice rests on what the processor is and never on a timing, so two runs on one machine round alike.
"""

import ctypes
import os
from collections.abc import Set
from functools import cache
from typing import Any, NamedTuple

import torch

from semcomp.engine.cpu.lanes import FEATURES
from semcomp.engine.cpu.tiles import PANEL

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
    if not ({"avx512bw", "avx512dq", "avx512vl"} <= FEATURES and PANEL == 64 and torch.backends.mkldnn.is_available()):
        return None
    functions: list[Any] = [getattr(_TORCH, name, None) for name in (_BRGEMM, _RELEASE, _COULD_PACK)]
    return OneDnn(*(ctypes.cast(one, ctypes.c_void_p).value or 0 for one in functions[:2])) if all(functions) else None


def onednn() -> OneDnn | None:
    """None if PyTorch lacks the kernel, or would refuse to run it."""
    return _exported() if torch._C._get_mkldnn_enabled() else None


def _onednn_uses_amx() -> bool:
    """This takes in the system's permission, and `ONEDNN_MAX_CPU_ISA`."""
    return bool(onednn() and ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_int8)((_COULD_PACK, _TORCH))(_BFLOAT16))


def best_for(features: Set[str], amx: bool) -> str | None:
    """On Intel's processors the AVX-512 BF16 instruction is no quicker than float32's. Only AMD's have SSE4a."""
    if amx:
        return "onednn"
    return "avx512" if {"avx512bf16", "sse4a"} <= features else None


def bfloat16_products() -> str | None:
    """ "onednn", "avx512" for semcomp's own tiles, or None where float32 is quicker.

    `SEMCOMP_BFLOAT16` chooses either of the two, if it can run here, or `off`.
    """
    asked = os.environ.get("SEMCOMP_BFLOAT16")
    if asked == "off":
        return None
    if (asked == "onednn" and onednn()) or (asked == "avx512" and "avx512bf16" in FEATURES):
        return asked
    return best_for(FEATURES, "amx-bf16" in FEATURES and _onednn_uses_amx())
