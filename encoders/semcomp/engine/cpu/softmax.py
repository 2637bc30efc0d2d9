"""A linear layer, its softmax and the cross-entropy as one pass over the vectors, and one more for the gradients."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from semcomp.native.lanes import LANES, add, add_sum, get, get_one, put
from semcomp.native.rows import Floats, address, clear_row, kernel, zeros
from semcomp.structure.trees import Indices

MOST_LABELS = 16
"""With more, a matrix product is quicker."""

_BLOCK = 32
"""So many rows stay in the cache while their terms of the weight's gradient are summed in registers."""


@kernel
def _losses(vectors: Floats, weight: Floats, bias: Floats, gold: Indices, errors: Floats, losses: Floats) -> None:
    """`errors` become the gradients of the logits: the probabilities, less 1 at the right label."""
    size = vectors.shape[1]
    for row in range(len(gold)):
        vector, logits = address(vectors[row]), errors[row]
        for label in range(len(bias)):
            total = zeros()
            for column in range(0, size, LANES):
                total = total + get(vector, 0, (column, size)) * get(address(weight[label]), 0, (column, size))
            logits[label] = bias[label]
            add_sum(address(logits), label, (0, LANES), total)
    for row in range(len(gold)):
        logits, highest, mass = errors[row], errors[row, 0], np.float32(0)
        for label in range(1, len(bias)):
            highest = max(highest, logits[label])
        margin = highest - logits[gold[row]]
        for label in range(len(bias)):
            logits[label] = np.exp(logits[label] - highest)
            mass += logits[label]
        losses[row] = margin + np.log(mass)
        for label in range(len(bias)):
            logits[label] = logits[label] / mass - np.float32(label == gold[row])


@kernel
def _gradients(vectors: Floats, weight: Floats, d_logits: Floats, d_vectors: Floats, d_weight: Floats) -> None:
    size = vectors.shape[1]
    clear_row(address(d_weight), d_weight.size)
    for first in range(0, len(vectors), _BLOCK):
        rows = range(first, min(first + _BLOCK, len(vectors)))
        for row in rows:
            for column in range(0, size, LANES):
                at, total = (column, size), zeros()
                for label in range(len(weight)):
                    total = total + get_one(address(d_logits[row]), label, at) * get(address(weight), label, at)
                put(address(d_vectors), row, at, total)
        for label in range(len(weight)):
            for column in range(0, size, LANES):
                at, total = (column, size), zeros()
                for row in rows:
                    total = total + get_one(address(d_logits[row]), label, at) * get(address(vectors), row, at)
                add(address(d_weight), label, at, total)


class SoftmaxLosses(torch.autograd.Function):
    """(vectors, weight, bias, gold) → each vector's loss. All are contiguous, and the labels in range."""

    @staticmethod
    def forward(context: Any, vectors: Tensor, weight: Tensor, bias: Tensor, gold: Indices) -> Tensor:
        context.save_for_backward(vectors, weight)
        context.errors, losses = np.empty((len(gold), len(bias)), np.float32), np.empty(len(gold), np.float32)
        _losses(*(one.detach().numpy() for one in (vectors, weight, bias)), gold, context.errors, losses)
        return torch.from_numpy(losses)

    @staticmethod
    @once_differentiable
    def backward(context: Any, d_losses: Tensor) -> tuple[Tensor | None, ...]:
        vectors, weight = (one.detach().numpy() for one in context.saved_tensors)
        d_logits = context.errors * d_losses.numpy()[:, None]
        d_vectors, d_weight = np.empty_like(vectors), np.empty_like(weight)
        _gradients(vectors, weight, d_logits, d_vectors, d_weight)
        return *map(torch.from_numpy, (d_vectors, d_weight, np.einsum("ij->j", d_logits))), None
