"""The fused path: a whole batch is one node of autograd's graph."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from semcomp.engine.cell import FusedCell
from semcomp.structure.trees import Forest, Indices


def run_fused(
    kind: type, cell: FusedCell, words: Tensor, leaf_words: Indices, forest: Forest, bfloat16: bool
) -> Tensor:
    """`kind` is the class that runs a batch on the device. With `bfloat16`, products round their inputs to it."""
    tensors = words, *(tensor for product in cell.products() for tensor in product)
    if words.ndim != 2 or words.shape[1] != tensors[1].shape[1]:
        raise ValueError(f"The words must be rows of {tensors[1].shape[1]} numbers, not {tuple(words.shape)}.")
    with torch.autocast(words.device.type, enabled=False):
        return _Fused.apply(lambda: kind(cell, leaf_words, forest, tensors, bfloat16), *tensors)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, start: Any, *tensors: Tensor) -> Tensor:
        context.save_for_backward(*tensors)
        context.start, context.batch = start, start()
        return context.batch.forward()

    @staticmethod
    @once_differentiable
    def backward(context: Any, d_vectors: Tensor) -> tuple[Tensor | None, ...]:
        _ = context.saved_tensors  # Raises if a weight has changed since `forward`.
        batch, context.batch = context.batch, None
        if batch is None:
            # The gradients overwrite the gates, so a graph that is used again computes them again.
            batch = context.start()
            batch.forward()
        return None, *batch.backward(d_vectors, context.needs_input_grad[1])
