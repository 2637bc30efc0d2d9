"""The recursive neural tensor network."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import pad

from semcomp.engine.kernel import At, Row, add_sum, get, get_one, put, tanh, width
from semcomp.models.recursive.encoder import RecursiveEncoder
from semcomp.models.recursive.rvnn import RvNNCell, RvNNConfig


class RNTNConfig(RvNNConfig):
    size: int = Field(30, ge=1, le=256, description="The tensor has 4 size³ weights.")
    tensor_scale: float = Field(1.0, gt=0, description="The tensor is its weights times this over 2 size.")


def _compose(gates: Row, left: Row, right: Row, state: Row, at: At) -> None:
    """Block j of the product is V[:, j, :] x, and the last is W x + bias."""
    size = width(at)
    total = get(gates, 2 * size, at)
    for j in range(size):
        total = total + get_one(left, j, at) * get(gates, j, at) + get_one(right, j, at) * get(gates, size + j, at)
    put(state, 0, at, tanh(total))


def _compose_gradient(
    gates: Row, left: Row, right: Row, state: Row, d_state: Row, d_left: Row, d_right: Row, at: At
) -> None:
    size, p = width(at), get(state, 0, at)
    d = get(d_state, 0, at) * (1 - p * p)
    for j in range(size):
        add_sum(d_left, j, at, d * get(gates, j, at))
        add_sum(d_right, j, at, d * get(gates, size + j, at))
        put(gates, j, at, d * get_one(left, j, at))
        put(gates, size + j, at, d * get_one(right, j, at))
    put(gates, 2 * size, at, d)


class RNTNCell(RvNNCell):
    kernels = RvNNCell.kernels._replace(compose=_compose, compose_gradient=_compose_gradient)

    def __init__(self, width: int, size: int, tensor_scale: float = 1.0) -> None:
        super().__init__(width, size)
        self.scale = tensor_scale / (2 * size)
        self.tensor = nn.Parameter(torch.empty(size, 2 * size, 2 * size).uniform_(-0.05, 0.05))

    def products(self) -> list[tuple[Tensor, Tensor]]:
        leaves, (weight, bias) = super().products()
        slices = (self.scale * self.tensor).transpose(0, 1).flatten(0, 1)
        return [leaves, (torch.cat([slices, weight]), pad(bias, (len(slices), 0)))]

    def compose(self, left: Tensor, right: Tensor) -> Tensor:
        x = torch.cat([left, right], dim=1)
        return (self.scale * torch.einsum("ni,kij,nj->nk", x, self.tensor, x) + self.from_children(x)).tanh()


class RNTN(RecursiveEncoder):
    """Socher et al. (2013), with the RvNN's leaves. With x = [a; b],

        p = tanh(xᵀ V x + W x + bias)

    V holds `size` slices of [2 size, 2 size], and W is [size, 2 size]. An adaptive optimiser moves every weight about
    as far, and each output sums 2 size times as many of V's as of W's. So V is stored scaled up, lest its first steps
    saturate the tanh.
    """

    Config = RNTNConfig

    def __init__(self, config: RNTNConfig, width: int) -> None:
        super().__init__(RNTNCell(width, config.size, config.tensor_scale), config.dropout)
