"""The binary Tree-LSTM cell."""

import torch
from torch import Tensor, nn

from semcomp.engine.cell import FusedCell, Kernels
from semcomp.engine.kernel import At, Row, add, get, put, sigmoid, tanh


def _leaf(gates: Row, state: Row, at: At) -> None:
    c = sigmoid(get(gates, 0, at)) * tanh(get(gates, 2, at))
    put(state, 0, at, sigmoid(get(gates, 1, at)) * tanh(c))
    put(state, 1, at, c)


def _compose(gates: Row, left: Row, right: Row, state: Row, at: At) -> None:
    c = sigmoid(get(gates, 0, at)) * tanh(get(gates, 2, at))
    c = c + sigmoid(get(gates, 3, at)) * get(left, 1, at) + sigmoid(get(gates, 4, at)) * get(right, 1, at)
    put(state, 0, at, sigmoid(get(gates, 1, at)) * tanh(c))
    put(state, 1, at, c)


def _leaf_gradient(gates: Row, state: Row, d_state: Row, at: At) -> None:
    i, o, u = sigmoid(get(gates, 0, at)), sigmoid(get(gates, 1, at)), tanh(get(gates, 2, at))
    t, d_h = tanh(get(state, 1, at)), get(d_state, 0, at)
    d_c = get(d_state, 1, at) + d_h * o * (1 - t * t)
    put(gates, 0, at, d_c * u * i * (1 - i))
    put(gates, 1, at, d_h * t * o * (1 - o))
    put(gates, 2, at, d_c * i * (1 - u * u))


def _compose_gradient(
    gates: Row, left: Row, right: Row, state: Row, d_state: Row, d_left: Row, d_right: Row, at: At
) -> None:
    i, o, u = sigmoid(get(gates, 0, at)), sigmoid(get(gates, 1, at)), tanh(get(gates, 2, at))
    f_l, f_r = sigmoid(get(gates, 3, at)), sigmoid(get(gates, 4, at))
    t, d_h = tanh(get(state, 1, at)), get(d_state, 0, at)
    d_c = get(d_state, 1, at) + d_h * o * (1 - t * t)
    put(gates, 0, at, d_c * u * i * (1 - i))
    put(gates, 1, at, d_h * t * o * (1 - o))
    put(gates, 2, at, d_c * i * (1 - u * u))
    put(gates, 3, at, d_c * get(left, 1, at) * f_l * (1 - f_l))
    put(gates, 4, at, d_c * get(right, 1, at) * f_r * (1 - f_r))
    add(d_left, 1, at, d_c * f_l)
    add(d_right, 1, at, d_c * f_r)


class TreeLSTMCell(FusedCell):
    """Tai, Socher and Manning (2015), with words entering at the leaves alone. A state is [h; c].

        leaf:    [i; o; u] = W x + b                    c = σ(i) tanh(u)
        parent:  [i; o; u; f_l; f_r] = U [h_l; h_r] + b'   c = σ(i) tanh(u) + σ(f_l) c_l + σ(f_r) c_r
        both:    h = σ(o) tanh(c)

    W is [3 size, width] and U is [5 size, 2 size].
    """

    kernels = Kernels(_leaf, _compose, _leaf_gradient, _compose_gradient)
    blocks = 2

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.from_word = nn.Linear(width, 3 * size)
        self.from_children = nn.Linear(2 * size, 5 * size)

    def leaf(self, words: Tensor) -> Tensor:
        i, o, u = self.from_word(words).chunk(3, dim=1)
        c = i.sigmoid() * u.tanh()
        return torch.cat([o.sigmoid() * c.tanh(), c], dim=1)

    def compose(self, left: Tensor, right: Tensor, context: Tensor | None = None) -> Tensor:
        """`context`, [n, 5 size], is added to the gates."""
        (h_l, c_l), (h_r, c_r) = left.chunk(2, dim=1), right.chunk(2, dim=1)
        gates = self.from_children(torch.cat([h_l, h_r], dim=1))
        i, o, u, f_l, f_r = (gates if context is None else gates + context).chunk(5, dim=1)
        c = i.sigmoid() * u.tanh() + f_l.sigmoid() * c_l + f_r.sigmoid() * c_r
        return torch.cat([o.sigmoid() * c.tanh(), c], dim=1)
