"""The word CNN."""

from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from semcomp.config import Config
from semcomp.engine.transfer import to_device
from semcomp.models.convolutional.windows import gathered, windows
from semcomp.models.dropout import Dropout
from semcomp.models.encoder import Encoded, Encoder
from semcomp.models.pooling import pool
from semcomp.sentences import Sentences


class CNNConfig(Config):
    size: int = Field(100, ge=1, description="Filters for each width of window.")
    windows: list[Annotated[int, Field(ge=1, le=64)]] = Field(
        [3, 4, 5], min_length=1, description="Their widths, in words."
    )
    dropout: float = Field(0.0, ge=0, lt=1, description="On the word vectors.")


class CNN(Encoder):
    """Kim (2014), with one channel. The convolution is wide, so a single word fills m windows of width m.

        v_m = max_t ReLU(W_1 x_{t-m+1} + … + W_m x_t + b)        v = [v_m for each width m]

    Each W is [size, width]. W_j x is computed once for each distinct word.
    """

    Config = CNNConfig

    def __init__(self, config: CNNConfig, width: int) -> None:
        super().__init__()
        self.windows, self.size = config.windows, len(config.windows) * config.size
        self.dropout = Dropout(config.dropout)
        self.filters = nn.ModuleList(nn.Linear(width, m * config.size, bias=False) for m in config.windows)
        self.bias = nn.Parameter(torch.zeros(self.size))

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        words, tokens, pooled = self.dropout(words), to_device(sentences.tokens, words), []
        for m, filters in zip(self.windows, self.filters, strict=True):
            places = to_device(windows(sentences.offsets, np.arange(1 - m, 1), m - 1), words)
            rows = torch.where(places < 0, -1, tokens[places] * m + torch.arange(m, device=words.device))
            terms = filters(words).float().view(-1, self.size // len(self.windows))
            pooled.append(pool(gathered(terms, rows).sum(dim=1), sentences.lengths + (m - 1), "max"))
        return Encoded((torch.cat(pooled, dim=1) + self.bias).relu())
