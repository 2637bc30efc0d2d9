"""Runs a cell over a batch of trees or DAGs."""

import os
import shutil
from functools import cache
from importlib.util import find_spec

import torch
from torch import Tensor

from semcomp.engine.cell import Cell, FusedCell, Kernels
from semcomp.engine.cpu.batch import CpuBatch
from semcomp.engine.cpu.processor import bfloat16_products
from semcomp.engine.fused import run_fused
from semcomp.engine.levels import run_levels
from semcomp.structure.trees import Forest, Indices

__all__ = ["Cell", "FusedCell", "Kernels", "has_bfloat16", "run"]


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device multiplies bfloat16 more quickly than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and bfloat16_products() is not None


def run(cell: Cell, words: Tensor, leaf_words: Indices, forest: Forest, context: Tensor | None = None) -> Tensor:
    """The vector of every node, [nodes, cell.size], by the fastest path that the cell has.

    words:      [distinct words, width] the input vectors
    leaf_words: [leaves] the row of `words` for each leaf
    context:    [nodes, any width] for a cell whose `compose` takes a parent's row as a third argument; never fused

    Under `torch.autocast` to bfloat16, the fused path uses it for its products if the device has it.
    `SEMCOMP_ENGINE=levels` turns the fused path off.
    """
    if context is not None or not isinstance(cell, FusedCell) or (kind := _fused_batch(cell, words)) is None:
        return run_levels(cell, words, leaf_words, forest, context)
    device = words.device
    asked = torch.is_autocast_enabled(device.type) and torch.get_autocast_dtype(device.type) == torch.bfloat16
    return run_fused(kind, cell, words.float(), leaf_words, forest, asked and has_bfloat16(device))


@cache
def _has_triton() -> bool:
    """Triton builds its launchers with the host's C compiler."""
    return bool(find_spec("triton") and (os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")))


@cache
def _place_triton_cache() -> None:
    """Triton fails if it cannot write under the home folder."""
    if not {"TRITON_CACHE_DIR", "TRITON_HOME"} & set(os.environ) and not os.access(os.path.expanduser("~"), os.W_OK):
        from semcomp.io.cache import cache_folder

        os.environ["TRITON_CACHE_DIR"] = str(cache_folder() / "triton")


def _fused_batch(cell: FusedCell, words: Tensor) -> type | None:
    if (
        not cell.kernels
        or next(cell.parameters()).dtype != torch.float32
        or os.environ.get("SEMCOMP_ENGINE") == "levels"
    ):
        return None
    if words.is_cuda and _has_triton():
        _place_triton_cache()
        from semcomp.engine.cuda.batch import CudaBatch

        return CudaBatch
    return CpuBatch if words.is_cpu else None
