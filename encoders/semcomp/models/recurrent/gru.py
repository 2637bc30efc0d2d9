"""The gated recurrent unit, in one direction or both."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from semcomp.engine.transfer import select_rows
from semcomp.models.recurrent.encoder import ChainConfig, ChainEncoder
from semcomp.models.recurrent.packing import scan
from semcomp.models.recurrent.steps import gru_step
from semcomp.sentences import Sentences


class GRU(ChainEncoder):
    """Cho et al. (2014), in PyTorch's form, where the reset gate comes after the product.

        [r; z; n] = W x_t + b        [r'; z'; n'] = U h_{t-1} + b'
        h_t = σ(z + z') h_{t-1} + (1 − σ(z + z')) tanh(n + σ(r + r') n')

    W is [3 size, width] and U is [3 size, size].
    """

    def __init__(self, config: ChainConfig, width: int, directions: int = 1) -> None:
        super().__init__(config, directions)
        self.gru = nn.GRU(width, config.size, bidirectional=directions == 2)

    @property
    def layer(self) -> nn.Module:
        return self.gru

    def _direction(self, weights: Sequence[Tensor], words: Tensor, sentences: Sentences, order: np.ndarray) -> Tensor:
        w, u, b, b_u = weights

        def step(x: Tensor, state: Sequence[Tensor], _: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
            return (state := gru_step(x, linear(state[0], u, b_u), state)), state

        rows = select_rows(linear(words, w, b), sentences.tokens[order])
        states = scan(step, rows, sentences.lengths, [words.new_zeros(len(sentences), u.shape[1])], [])[0]
        return select_rows(states, order)

    def states(self, words: Tensor, sentences: Sentences) -> Tensor:
        """On a CPU, PyTorch's layer fills a gradient as large as the whole batch's at every step, so it is not used."""
        if not words.is_cpu:
            return super().states(words, sentences)
        forward, offsets = np.arange(len(sentences.tokens)), sentences.offsets
        orders = forward, (offsets[:-1] + offsets[1:] - 1)[sentences.owners] - forward
        directions = zip(self.gru.all_weights, orders, strict=False)
        return torch.cat([self._direction(weights, words, sentences, order) for weights, order in directions], dim=1)


class BiGRU(GRU):
    """Two of `GRU`, which has the equations, reading in opposite directions. It is Kiros et al.'s (2015) bi-skip.

    A token's state and the sentence's vector are [2 size].
    """

    def __init__(self, config: ChainConfig, width: int) -> None:
        super().__init__(config, width, directions=2)
