"""The loss at every node of a batch."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from semcomp.engine.cpu.softmax import MOST_LABELS, SoftmaxLosses
from semcomp.engine.transfer import to_device
from semcomp.structure.trees import Indices


def softmax_losses(layer: nn.Module, vectors: Tensor, gold: Indices) -> Tensor:
    """The cross-entropy of each row of `layer(vectors)`. On a CPU, a plain linear layer to a few labels is fused."""
    if (
        type(layer) is nn.Linear
        and layer.bias is not None
        and not (layer._forward_hooks or layer._forward_pre_hooks)
        and vectors.is_cpu
        and vectors.dtype == layer.weight.dtype == torch.float32
        and vectors.shape == (len(gold), layer.weight.shape[1])
        and len(gold)
        and 0 <= gold.min() <= gold.max() < len(layer.weight) <= MOST_LABELS
    ):
        return SoftmaxLosses.apply(vectors.contiguous(), layer.weight.contiguous(), layer.bias.contiguous(), gold)
    return cross_entropy(layer(vectors), to_device(gold, vectors), reduction="none")
