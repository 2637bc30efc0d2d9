"""The bidirectional LSTM."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from semcomp.config import Config
from semcomp.models.dropout import Dropout
from semcomp.models.encoder import Encoded, Encoder, beside
from semcomp.models.pooling import pool
from semcomp.models.recurrent.packing import run_chain
from semcomp.sentences import Sentences


class BiLSTMConfig(Config):
    size: int = Field(150, ge=1, description="Of each direction; the sentence vector is twice as wide.")
    pooling: Literal["last", "mean", "max"] = "max"
    dropout: float = Field(0.0, ge=0, lt=1, description="On the word vectors.")


class BiLSTM(Encoder):
    """Two LSTMs (Hochreiter and Schmidhuber 1997) that read in opposite directions (Graves and Schmidhuber 2005).

        [i; f; u; o] = W x_t + U h_{t-1} + b
        c_t = σ(f) c_{t-1} + σ(i) tanh(u)        h_t = σ(o) tanh(c_t)

    W is [4 size, width] and U is [4 size, size]. A token's state is both directions' h, [2 size]. The sentence's
    vector is their mean, their maximum, or each direction's last state.
    """

    Config = BiLSTMConfig

    def __init__(self, config: BiLSTMConfig, width: int) -> None:
        super().__init__()
        self.size = 2 * config.size
        self.pooling = config.pooling
        self.dropout = Dropout(config.dropout)
        self.lstm = nn.LSTM(width, config.size, bidirectional=True)

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        states = run_chain(self.lstm, self.dropout(words), sentences)
        if self.pooling != "last":
            return Encoded(pool(states, sentences.lengths, self.pooling), tokens=states)
        forwards, backwards = states.chunk(2, dim=1)
        offsets = beside(sentences.offsets, states)
        return Encoded(torch.cat([forwards[offsets[1:] - 1], backwards[offsets[:-1]]], dim=1), tokens=states)
