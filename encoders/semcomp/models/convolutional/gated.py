"""Gated convolutions that decide what each word counts for."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import glu, rms_norm

from semcomp.config import Config
from semcomp.engine.transfer import to_device
from semcomp.models.convolutional.windows import gathered, windows
from semcomp.models.dropout import Dropout
from semcomp.models.encoder import Encoded, Encoder
from semcomp.models.pooling import pool
from semcomp.sentences import Sentences


class GatedConvConfig(Config):
    size: int = Field(128, ge=1, description="Of the convolutions. The vectors are as wide as the words.")
    dilations: list[Annotated[int, Field(ge=1)]] = Field([1, 2], min_length=1, description="A layer for each.")
    dropout: float = Field(0.0, ge=0, lt=1, description="On the word vectors.")


class GatedConv(Encoder):
    """Narrow gated convolutions (Dauphin et al. 2017) read each word's context, which then scales its vector.

        h_t = L x_t / rms(x_t) + b, and then for each dilation r:
        [a; g] = W [h_{t-r}; h_t; h_{t+r}] + b'        h_t ← h_t + a σ(g)
        v = mean_t (x_t ⊙ (1 + G h_t) + O h_t)

    W is [2 size, 3 size], and G and O are [width, size]. They start near zero, so it starts as the mean of the words.
    A scale under zero reverses a feature, which is how a "not" can turn a word into its opposite.
    """

    Config = GatedConvConfig

    def __init__(self, config: GatedConvConfig, width: int) -> None:
        super().__init__()
        self.size, self.dilations, self.dropout = width, config.dilations, Dropout(config.dropout)
        self.from_word = nn.Linear(width, config.size)
        self.layers = nn.ModuleList(nn.Linear(3 * config.size, 2 * config.size) for _ in config.dilations)
        self.scale, self.shift = nn.Linear(config.size, width), nn.Linear(config.size, width)
        for layer, bias in ((self.scale, 1), (self.shift, 0)):
            nn.init.normal_(layer.weight, std=0.01 / config.size**0.5)
            nn.init.constant_(layer.bias, bias)

    def compiled(self) -> Any:
        from semcomp.inference.compiled.gated import CompiledGatedConv

        return CompiledGatedConv(self.arrays(), self.dilations)

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        words, tokens, lengths = self.dropout(words), to_device(sentences.tokens, words), sentences.lengths
        states = self.from_word(rms_norm(words, [self.size], eps=1e-6)).index_select(0, tokens)
        for layer, dilation in zip(self.layers, self.dilations, strict=True):
            places = windows(sentences.offsets, dilation * np.arange(-1, 2))
            states = states + glu(layer(gathered(states, places).flatten(1)))
        scaled = pool(words.index_select(0, tokens) * self.scale(states), lengths, "mean")
        return Encoded(scaled + self.shift(pool(states.to(words.dtype), lengths, "mean")))
