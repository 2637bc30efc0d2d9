"""Dropout that is cheap on a CPU, where PyTorch's own takes a quarter as long as the whole Tree-LSTM."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from semcomp.native.jit import jit
from semcomp.native.rows import Floats


@jit(nogil=True)
def _drop(values: Floats, seed: int, share: float, out: Floats) -> None:
    """The mask is a hash of each element's index and the seed, so the loop is vectorised and no mask is stored."""
    bar, scale = np.uint32(share * 2**32), np.float32(1 / (1 - share))
    start, salt = np.uint32(seed & 0xFFFFFFFF), np.uint32(seed >> 32)
    for place in range(len(values)):
        x = np.uint32(np.uint32(np.uint32(place) + start) * np.uint32(0x9E3779B1))
        x = np.uint32(np.uint32(x ^ x >> 16 ^ salt) * np.uint32(0x85EBCA6B))
        x = np.uint32(np.uint32(x ^ x >> 13) * np.uint32(0xC2B2AE35))
        out[place] = values[place] * (scale if x >= bar else np.float32(0))


class _HashedDropout(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, seed: int, share: float) -> Tensor:
        context.draw = seed, share
        out = values.new_empty(values.shape)
        _drop(values.detach().contiguous().numpy().ravel(), seed, share, out.numpy().ravel())
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _HashedDropout.apply(gradient, *context.draw), None, None


class Dropout(nn.Dropout):
    """`nn.Dropout`, with its randomness still drawn from PyTorch's generator."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and 0 < self.p < 1 and input.is_cpu and input.dtype == torch.float32):
            return super().forward(input)
        return _HashedDropout.apply(input, int(torch.randint(2**62, ())), self.p)
