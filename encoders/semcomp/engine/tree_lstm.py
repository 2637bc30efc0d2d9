"""The binary Tree-LSTM cell."""

import torch
from torch import Tensor, nn

from semcomp.engine.cell import Cell


class TreeLSTMCell(Cell):
    """Tai, Socher and Manning (2015), with words entering at the leaves alone. A state is [h; c].

        leaf:    [i; o; u] = W x + b                    c = σ(i) tanh(u)
        parent:  [i; o; u; f_l; f_r] = U [h_l; h_r] + b'   c = σ(i) tanh(u) + σ(f_l) c_l + σ(f_r) c_r
        both:    h = σ(o) tanh(c)

    W is [3 size, width] and U is [5 size, 2 size].
    """

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.from_word = nn.Linear(width, 3 * size)
        self.from_children = nn.Linear(2 * size, 5 * size)

    def leaf(self, words: Tensor) -> Tensor:
        i, o, u = self.from_word(words).chunk(3, dim=1)
        c = i.sigmoid() * u.tanh()
        return torch.cat([o.sigmoid() * c.tanh(), c], dim=1)

    def compose(self, left: Tensor, right: Tensor) -> Tensor:
        (h_l, c_l), (h_r, c_r) = left.chunk(2, dim=1), right.chunk(2, dim=1)
        i, o, u, f_l, f_r = self.from_children(torch.cat([h_l, h_r], dim=1)).chunk(5, dim=1)
        c = i.sigmoid() * u.tanh() + f_l.sigmoid() * c_l + f_r.sigmoid() * c_r
        return torch.cat([o.sigmoid() * c.tanh(), c], dim=1)
