"""The LSTM whose gates look at its memory."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from semcomp.models.recurrent.encoder import ChainConfig, ChainEncoder


class PeepholeLayer(nn.Module):
    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.from_word, self.from_state = nn.Linear(width, 4 * size), nn.Linear(size, 4 * size, bias=False)
        self.peepholes = nn.Parameter(torch.empty(3, size).uniform_(-0.1, 0.1))

    def forward(self, packed: PackedSequence) -> tuple[PackedSequence, Tensor]:
        rows, (p_i, p_f, p_o), states = packed.batch_sizes.tolist(), self.peepholes, []
        h = c = p_i.new_zeros(rows[0], len(p_i))
        for x in self.from_word(packed.data).split(rows):
            if len(x) < len(h):
                h, c = h[: len(x)], c[: len(x)]
            i, f, u, o = (x + self.from_state(h)).chunk(4, dim=1)
            c = (f + p_f * c).sigmoid() * c + (i + p_i * c).sigmoid() * u.tanh()
            states.append(h := (o + p_o * c).sigmoid() * c.tanh())
        return PackedSequence(torch.cat(states), packed.batch_sizes), h


class PeepholeLSTM(ChainEncoder):
    """Gers and Schmidhuber (2000), as Graves (2013) writes it.

        [i; f; u; o] = W x_t + U h_{t-1} + b
        c_t = σ(f + p_f c_{t-1}) c_{t-1} + σ(i + p_i c_{t-1}) tanh(u)        h_t = σ(o + p_o c_t) tanh(c_t)

    W is [4 size, width] and U is [4 size, size]. Each peephole p is [size]: a gate sees its own unit's memory.
    """

    def __init__(self, config: ChainConfig, width: int) -> None:
        super().__init__(config)
        self.lstm = PeepholeLayer(width, config.size)

    @property
    def layer(self) -> nn.Module:
        return self.lstm
