"""The Tree-LSTM whose gates look at the memories."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from semcomp.engine.kernel import At, Row, add, get, put, sigmoid, tanh
from semcomp.engine.tree_lstm import TreeLSTMCell
from semcomp.models.recursive.encoder import RecursiveEncoder
from semcomp.models.recursive.tree_lstm import TreeLSTMConfig


def _compose(gates: Row, left: Row, right: Row, state: Row, at: At) -> None:
    c = sigmoid(get(gates, 0, at)) * tanh(get(gates, 2, at))
    c = c + sigmoid(get(gates, 3, at)) * get(left, 1, at) + sigmoid(get(gates, 4, at)) * get(right, 1, at)
    put(state, 1, at, c)


def _close(gates: Row, second: Row, state: Row, at: At) -> None:
    put(state, 0, at, sigmoid(get(gates, 1, at) + get(second, 0, at)) * tanh(get(state, 1, at)))


def _close_gradient(gates: Row, second: Row, state: Row, d_state: Row, at: At) -> None:
    o, t, d_h = sigmoid(get(gates, 1, at) + get(second, 0, at)), tanh(get(state, 1, at)), get(d_state, 0, at)
    d_o = d_h * t * o * (1 - o)
    put(gates, 1, at, d_o)
    put(second, 0, at, d_o)
    add(d_state, 1, at, d_h * o * (1 - t * t))


def _compose_gradient(
    gates: Row, left: Row, right: Row, state: Row, d_state: Row, d_left: Row, d_right: Row, at: At
) -> None:
    i, u, d_c = sigmoid(get(gates, 0, at)), tanh(get(gates, 2, at)), get(d_state, 1, at)
    f_l, f_r = sigmoid(get(gates, 3, at)), sigmoid(get(gates, 4, at))
    put(gates, 0, at, d_c * u * i * (1 - i))
    put(gates, 2, at, d_c * i * (1 - u * u))
    put(gates, 3, at, d_c * get(left, 1, at) * f_l * (1 - f_l))
    put(gates, 4, at, d_c * get(right, 1, at) * f_r * (1 - f_r))
    add(d_left, 1, at, d_c * f_l)
    add(d_right, 1, at, d_c * f_r)


class SLSTMCell(TreeLSTMCell):
    kernels = TreeLSTMCell.kernels._replace(
        compose=_compose, compose_gradient=_compose_gradient, close=_close, close_gradient=_close_gradient
    )

    def __init__(self, width: int, size: int) -> None:
        super().__init__(width, size)
        self.from_memories = nn.Linear(2 * size, 3 * size, bias=False)
        self.from_memory = nn.Linear(size, size, bias=False)

    def products(self) -> list[tuple[Tensor, Tensor]]:
        """The parents' product reads both children's whole states, with zeros where a gate has no peephole."""
        (leaves, (weight, bias)), size = super().products(), self.size
        i, forgets = self.from_memories.weight.split([size, 2 * size])
        peepholes = torch.cat([i, pad(forgets, (0, 0, 2 * size, 0))])
        both = torch.stack([weight.view(-1, 2, size), peepholes.view(-1, 2, size)], dim=2).flatten(1)
        return [leaves, (both, bias), (self.from_memory.weight, bias.new_zeros(size))]

    def compose(self, left: Tensor, right: Tensor) -> Tensor:  # type: ignore[override]
        (h_l, c_l), (h_r, c_r) = left.chunk(2, dim=1), right.chunk(2, dim=1)
        i, o, u, f_l, f_r = self.from_children(torch.cat([h_l, h_r], dim=1)).chunk(5, dim=1)
        p_i, p_l, p_r = self.from_memories(torch.cat([c_l, c_r], dim=1)).chunk(3, dim=1)
        c = (i + p_i).sigmoid() * u.tanh() + (f_l + p_l).sigmoid() * c_l + (f_r + p_r).sigmoid() * c_r
        return torch.cat([(o + self.from_memory(c)).sigmoid() * c.tanh(), c], dim=1)


class SLSTM(RecursiveEncoder):
    """Zhu, Sobhani and Guo (2015), with the Tree-LSTM's leaves so that the words may have any width.

        [i; o; u; f_l; f_r] = U [h_l; h_r] + b        [p_i; p_l; p_r] = P [c_l; c_r]
        c = σ(i + p_i) tanh(u) + σ(f_l + p_l) c_l + σ(f_r + p_r) c_r
        h = σ(o + Q c) tanh(c)

    U is [5 size, 2 size]. The peepholes are whole matrices: P is [3 size, 2 size] and Q is [size, size].
    """

    Config = TreeLSTMConfig

    def __init__(self, config: TreeLSTMConfig, width: int) -> None:
        super().__init__(SLSTMCell(width, config.size), config.dropout)
