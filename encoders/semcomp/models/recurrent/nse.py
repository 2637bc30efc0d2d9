"""The neural semantic encoder."""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from semcomp.engine.transfer import select_rows, to_device
from semcomp.models.pooling import pool, softmax
from semcomp.models.recurrent.encoder import ChainConfig, ChainEncoder
from semcomp.models.recurrent.packing import by_step
from semcomp.sentences import Sentences
from semcomp.structure.trees import offsets_of, ranges


class NSEConfig(ChainConfig):
    residual: bool = Field(False, description="A word's state is h_t + o_t, and not h_t alone.")


class NSE(ChainEncoder):
    """Munkhdalai and Yu (2016): a memory with a slot for each word, which every step reads and rewrites.

        read:     o_t = LSTM(x_t, o_{t-1})        z = softmax(M o_t)        m = Mᵀ z
        compose:  c_t = ReLU(C [o_t; m] + b)
        write:    h_t = LSTM'(c_t, h_{t-1})       M_i ← (1 − z_i) M_i + z_i h_t

    M is [words, size] and C is [size, 2 size]. Slot i starts as L x_i + b', so that the words may have any width; in
    the paper it is x_i. The time that a sentence takes grows with the square of its length.
    """

    Config = NSEConfig

    def __init__(self, config: NSEConfig, width: int) -> None:
        super().__init__(config)
        self.residual = config.residual
        self.from_word, self.read = nn.Linear(width, config.size), nn.LSTM(width, config.size)
        self.compose, self.write = nn.Linear(2 * config.size, config.size), nn.LSTMCell(config.size, config.size)

    @property
    def layer(self) -> nn.Module:
        return self.read

    def states(self, words: Tensor, sentences: Sentences) -> Tensor:
        """With the longest sentences first, the unfinished ones have the first rows of the memory. It is not padded."""
        order, places, sizes = by_step(sentences.lengths)
        lengths, starts = sentences.lengths[order], sentences.offsets[order]
        ends, owners = offsets_of(lengths), to_device(np.repeat(np.arange(len(order)), lengths), words)
        slots = sentences.tokens[ranges(starts, starts + lengths)]

        memory, state, written = select_rows(self.from_word(words).float(), slots), None, []
        reads = select_rows(super().states(words, sentences).float(), places)
        for o in reads.split(sizes.tolist()):
            if state and len(o) < len(state[0]):
                rows = slice(ends[len(o)])
                memory, owners, state = memory[rows], owners[rows], (state[0][: len(o)], state[1][: len(o)])
            z = softmax((memory * o.index_select(0, owners)).sum(dim=1, keepdim=True), active := lengths[: len(o)])
            state = self.write(self.compose(torch.cat([o, pool(z * memory, active, "sum")], dim=1)).relu(), state)
            written.append(h := state[0].float())
            memory = torch.lerp(memory, h.index_select(0, owners), z)
        states = torch.cat(written) + reads if self.residual else torch.cat(written)
        return select_rows(states, np.argsort(places))
