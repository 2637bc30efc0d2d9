"""The DAG-LSTM's steps and merges as one cell, so that a level can hold both."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from semcomp.engine import FusedCell, Kernels
from semcomp.engine.kernel import At, Row, add, get, put, sigmoid, tanh


def _leaf(gates: Row, state: Row, at: At) -> None:
    for block in range(5):
        put(state, block, at, get(gates, block, at))


def _leaf_gradient(gates: Row, state: Row, d_state: Row, at: At) -> None:
    for block in range(5):
        put(gates, block, at, get(d_state, block, at))


def _compose(gates: Row, left: Row, right: Row, state: Row, at: At) -> None:
    step = get(right, 4, at)
    merge = 1 - step
    i = sigmoid(step * (get(gates, 0, at) + get(right, 0, at)) + merge * get(gates, 4, at))
    o = sigmoid(step * (get(gates, 1, at) + get(right, 1, at)) + merge * get(gates, 5, at))
    u = tanh(step * (get(gates, 2, at) + get(right, 2, at)) + merge * get(gates, 6, at))
    f_l = sigmoid(step * (get(gates, 3, at) + get(right, 3, at)) + merge * get(gates, 7, at))
    c = i * u + f_l * get(left, 1, at) + merge * sigmoid(get(gates, 8, at)) * get(right, 1, at)
    put(state, 0, at, o * tanh(c))
    put(state, 1, at, c)
    for block in range(2, 5):
        put(state, block, at, 0 * step)


def _compose_gradient(
    gates: Row, left: Row, right: Row, state: Row, d_state: Row, d_left: Row, d_right: Row, at: At
) -> None:
    step = get(right, 4, at)
    merge = 1 - step
    i = sigmoid(step * (get(gates, 0, at) + get(right, 0, at)) + merge * get(gates, 4, at))
    o = sigmoid(step * (get(gates, 1, at) + get(right, 1, at)) + merge * get(gates, 5, at))
    u = tanh(step * (get(gates, 2, at) + get(right, 2, at)) + merge * get(gates, 6, at))
    f_l = sigmoid(step * (get(gates, 3, at) + get(right, 3, at)) + merge * get(gates, 7, at))
    f_r = merge * sigmoid(get(gates, 8, at))
    t, d_h = tanh(get(state, 1, at)), get(d_state, 0, at)
    d_c = get(d_state, 1, at) + d_h * o * (1 - t * t)
    put(gates, 0, at, d_c * u * i * (1 - i))
    put(gates, 1, at, d_h * t * o * (1 - o))
    put(gates, 2, at, d_c * i * (1 - u * u))
    put(gates, 3, at, d_c * get(left, 1, at) * f_l * (1 - f_l))
    put(gates, 8, at, d_c * get(right, 1, at) * f_r * (1 - f_r))
    for block in range(4):
        d = get(gates, block, at)
        put(gates, block, at, step * d)
        put(gates, block + 4, at, merge * d)
        add(d_right, block, at, step * d)
    add(d_left, 1, at, d_c * f_l)
    add(d_right, 1, at, d_c * f_r)


class DAGCell(FusedCell):
    """A state is [h; c; 0; 0; 0]. A leaf holds an input's share of a step's gates, and then ones, by which its parent
    knows to step and not to merge.

    An input's last dimension is 1, and brings the bias. The input of all zeros gives the state before the first word.
    """

    kernels = Kernels(_leaf, _compose, _leaf_gradient, _compose_gradient)
    blocks = 5

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.from_word = nn.Linear(width, 4 * size, bias=False)
        self.from_state = nn.Linear(size, 4 * size, bias=False)
        self.from_children = nn.Linear(2 * size, 5 * size)
        # A merge starts by adding little and hiding little, so that a word's state survives three of them.
        self.from_children.bias.data[: 2 * size] = torch.tensor([-2.0, 1.0]).repeat_interleave(size)

    def products(self) -> list[tuple[Tensor, Tensor]]:
        weight, size = self.from_word.weight, self.size
        leaves = torch.cat([weight, pad(weight.new_ones(size, 1), (weight.shape[1] - 1, 0))])
        parents = torch.cat([pad(self.from_state.weight, (0, size)), self.from_children.weight])
        return [(leaves, weight.new_zeros(5 * size)), (parents, pad(self.from_children.bias, (4 * size, 0)))]

    def leaf(self, words: Tensor) -> Tensor:
        return torch.cat([self.from_word(words), words[:, -1:].expand(-1, self.size)], dim=1)

    def compose(self, left: Tensor, right: Tensor) -> Tensor:
        (h_l, c_l, *_), (h_r, c_r, *_) = left.chunk(5, dim=1), right.chunk(5, dim=1)
        i, o, u, f = (self.from_state(h_l) + right[:, : 4 * self.size]).chunk(4, dim=1)
        stepped = o, i.sigmoid() * u.tanh() + f.sigmoid() * c_l
        i, o, u, f_l, f_r = self.from_children(torch.cat([h_l, h_r], dim=1)).chunk(5, dim=1)
        merged = o, i.sigmoid() * u.tanh() + f_l.sigmoid() * c_l + f_r.sigmoid() * c_r
        o, c = (torch.where(right[:, -1:] > 0, *both) for both in zip(stepped, merged, strict=True))
        return pad(torch.cat([o.sigmoid() * c.tanh(), c], dim=1), (0, 3 * self.size))
