"""The plain recursive network."""

import torch
from pydantic import Field
from torch import Tensor, nn

from semcomp.config import Config
from semcomp.engine import FusedCell, Kernels
from semcomp.engine.kernel import At, Row, get, put, tanh
from semcomp.models.recursive.encoder import RecursiveEncoder


class RvNNConfig(Config):
    size: int = Field(30, ge=1, description="The dimensions of a node's vector.")
    dropout: float = Field(0.0, ge=0, lt=1, description="On the word vectors.")


def _leaf(gates: Row, state: Row, at: At) -> None:
    put(state, 0, at, tanh(get(gates, 0, at)))


def _compose(gates: Row, left: Row, right: Row, state: Row, at: At) -> None:
    put(state, 0, at, tanh(get(gates, 0, at)))


def _leaf_gradient(gates: Row, state: Row, d_state: Row, at: At) -> None:
    p = get(state, 0, at)
    put(gates, 0, at, get(d_state, 0, at) * (1 - p * p))


def _compose_gradient(
    gates: Row, left: Row, right: Row, state: Row, d_state: Row, d_left: Row, d_right: Row, at: At
) -> None:
    p = get(state, 0, at)
    put(gates, 0, at, get(d_state, 0, at) * (1 - p * p))


def near_the_mean(size: int, bias: bool = True, share: float = 0.5) -> nn.Linear:
    """A layer from two children that starts as their mean, or as another `share` of each, plus a little noise."""
    layer = nn.Linear(2 * size, size, bias)
    with torch.no_grad():
        layer.weight.mul_(0.1).add_(torch.eye(size).repeat(1, 2), alpha=share)
    return layer


class RvNNCell(FusedCell):
    kernels = Kernels(_leaf, _compose, _leaf_gradient, _compose_gradient)
    blocks = 1

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.size, self.from_word, self.from_children = size, nn.Linear(width, size), near_the_mean(size)

    def leaf(self, words: Tensor) -> Tensor:
        return self.from_word(words).tanh()

    def compose(self, left: Tensor, right: Tensor) -> Tensor:
        return self.from_children(torch.cat([left, right], dim=1)).tanh()


class RvNN(RecursiveEncoder):
    """Socher et al. (2011; 2013), with a layer at the leaves so that the words may have any width.

        leaf:    p = tanh(L x + b')
        parent:  p = tanh(W [a; b] + bias)

    L is [size, width] and W is [size, 2 size].
    """

    Config = RvNNConfig

    def __init__(self, config: RvNNConfig, width: int) -> None:
        super().__init__(RvNNCell(width, config.size), config.dropout)
