"""The fused path: a whole batch is two nodes of autograd's graph.

The weights' gradients have a node of their own, which runs last. The words' gradients are then known a quarter of a
step earlier, and travel to the other workers meanwhile.
"""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from semcomp.engine.cell import FusedCell
from semcomp.engine.cpu.batch import CpuBatch
from semcomp.structure.trees import Forest, Indices


def run_fused(
    kind: type, cell: FusedCell, words: Tensor, leaf_words: Indices, forest: Forest, bfloat16: bool
) -> Tensor:
    """`kind` is the class that runs a batch on the device. With `bfloat16`, products round their inputs to it."""
    tensors = words, *(tensor for product in cell.products() for tensor in product)
    if words.ndim != 2 or words.shape[1] != tensors[1].shape[1]:
        raise ValueError(f"The words must be rows of {tensors[1].shape[1]} numbers, not {tuple(words.shape)}.")
    if kind is CpuBatch and not (torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)):
        return CpuBatch(cell, leaf_words, forest, tensors, bfloat16, learning=False).forward()
    device = words.device.type
    with torch.autocast(device, enabled=False) if torch.is_autocast_enabled(device) else nullcontext():
        handed: list[Any] = []
        link = _Weights.apply(handed, *tensors[1:])
        if link.grad_fn:
            # Autograd takes the node with the lowest number last.
            link.grad_fn._set_sequence_nr(0)
        return _Fused.apply(lambda: kind(cell, leaf_words, forest, tensors, bfloat16), handed, link, words, tensors[1:])


class _Weights(torch.autograd.Function):
    """Finds the weights' gradients from the batch that `_Fused` has `handed` on. Its output only links the two."""

    @staticmethod
    def forward(context: Any, handed: list[Any], *weights: Tensor) -> Tensor:
        context.handed = handed
        return weights[0].new_empty(0)

    @staticmethod
    @once_differentiable
    def backward(context: Any, _: Tensor) -> tuple[Tensor | None, ...]:
        return None, *context.handed.pop().weight_gradients()


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, start: Any, handed: list[Any], link: Tensor, words: Tensor, weights: Any) -> Tensor:
        context.save_for_backward(words, *weights)
        context.start, context.handed, context.batch = start, handed, start()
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
        for_weights, for_words = context.needs_input_grad[2:4]
        context.handed[:] = [batch] if for_weights else []
        return None, None, d_vectors.new_empty(0), batch.backward(d_vectors, for_words), None
