"""PyTorch's recurrent and convolutional layers, at the precision that was asked for.

On a GPU they go to cuDNN, which departs from it in two ways. It rounds float32 to TF32 by default, which PyTorch's
matrix products do not. And autocast gives its recurrent layers float16 even when bfloat16 is asked for, in which small
gradients vanish unless the loss is scaled.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence


def on_gpu(tensor: Tensor) -> bool:
    return tensor.is_cuda


def follow_precision(inputs: Tensor) -> None:
    """Let cuDNN use TF32 only under autocast, or where PyTorch's matrix products may.

    The setting is the whole process's. It is not put back, for the backward pass reads it too.
    """
    if on_gpu(inputs):
        mixed = torch.is_autocast_enabled(inputs.device.type)
        torch.backends.cudnn.allow_tf32 = mixed or torch.backends.cuda.matmul.fp32_precision == "tf32"


def run_recurrent(layer: nn.Module, inputs: Tensor | PackedSequence, *start: Any) -> Any:
    """`layer(inputs, *start)`. On a GPU, one of cuDNN's layers keeps its weights' type under autocast."""
    rows = inputs.data if isinstance(inputs, PackedSequence) else inputs
    if not (on_gpu(rows) and isinstance(layer, nn.RNNBase)):
        return layer(inputs, *start)
    follow_precision(rows)
    with torch.autocast(rows.device.type, enabled=False):
        return layer(inputs.to(next(layer.parameters()).dtype), *start)
