"""ByteNet's encoder."""

from typing import Annotated

import numpy as np
from pydantic import Field
from torch import Tensor, nn

from semcomp.config import Config
from semcomp.engine.transfer import select_rows
from semcomp.models.convolutional.windows import gathered, windows
from semcomp.models.dropout import Dropout
from semcomp.models.encoder import Encoded, Encoder
from semcomp.models.pooling import How, Pooling
from semcomp.sentences import Sentences


class ByteNetConfig(Config):
    size: int = Field(128, ge=2, multiple_of=2, description="The channels between blocks.")
    dilations: list[Annotated[int, Field(ge=1)]] = Field(
        [1, 2, 4, 8, 16], min_length=1, description="A block for each."
    )
    repeats: int = Field(1, ge=1, description="Of the whole series of blocks.")
    window: int = Field(3, ge=1, le=64, description="The width of a convolution.")
    pooling: How = Field("max", description="How the states become one vector.")
    dropout: float = Field(0.0, ge=0, lt=1, description="On the word vectors.")


class ResidualBlock(nn.Module):
    def __init__(self, size: int, window: int, dilation: int) -> None:
        super().__init__()
        half, self.shifts = size // 2, dilation * (np.arange(window) - window // 2)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for width in (size, half, half))
        self.narrow = nn.Linear(size, half)
        self.dilated = nn.Linear(window * half, half)
        self.widen = nn.Linear(half, size)

    def forward(self, states: Tensor, sentences: Sentences) -> Tensor:
        inner = self.norms[1](self.narrow(self.norms[0](states).relu())).relu()
        inner = self.dilated(gathered(inner, windows(sentences.offsets, self.shifts)).flatten(1))
        return states + self.widen(self.norms[2](inner).relu())


class ByteNet(Encoder):
    """Residual blocks of dilated convolutions (Kalchbrenner et al. 2016), over words and looking both ways.

        h_t = L x_t + b, and then for each block, with g = ReLU ∘ LayerNorm and the dilation r:
        a_t = g(A g(h_t))        h_t ← h_t + C g(B [a_{t-r}; a_t; a_{t+r}])

    L is [size, width], A is [size / 2, size], B is [size / 2, window × size / 2] and C is [size, size / 2], and each
    has a bias. The paper has no sentence vector; here the last states are pooled.
    """

    Config = ByteNetConfig
    gives_states = True

    def __init__(self, config: ByteNetConfig, width: int) -> None:
        super().__init__()
        self.size, self.dropout = config.size, Dropout(config.dropout)
        self.from_word = nn.Linear(width, config.size)
        self.blocks = nn.ModuleList(
            ResidualBlock(config.size, config.window, r) for r in config.dilations * config.repeats
        )
        self.pooling = Pooling(config.pooling, config.size)

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        states = select_rows(self.from_word(self.dropout(words)).float(), sentences.tokens)
        for block in self.blocks:
            states = block(states, sentences)
        return Encoded(self.pooling(states, sentences.lengths), tokens=states)
