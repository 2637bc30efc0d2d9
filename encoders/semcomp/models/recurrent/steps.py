"""One step of PyTorch's GRU and LSTM, from the two products W x + b and U h + b'."""

from collections.abc import Sequence

import torch
from torch import Tensor


def gru_step(x: Tensor, u: Tensor, state: Sequence[Tensor]) -> list[Tensor]:
    (r, z, n), (r_u, z_u, n_u) = x.chunk(3, dim=1), u.chunk(3, dim=1)
    new = torch.addcmul(n, (r + r_u).sigmoid(), n_u).tanh()
    return [torch.addcmul(new, (z + z_u).sigmoid(), state[0] - new)]


def lstm_step(x: Tensor, u: Tensor, state: Sequence[Tensor]) -> list[Tensor]:
    i, f, new, o = (x + u).chunk(4, dim=1)
    c = f.sigmoid() * state[1] + i.sigmoid() * new.tanh()
    return [o.sigmoid() * c.tanh(), c]
