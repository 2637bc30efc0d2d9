"""The dynamic convolutional network."""

from typing import Annotated, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from semcomp.config import Config
from semcomp.engine.transfer import select_rows
from semcomp.errors import UserError
from semcomp.models.convolutional.k_max import k_max
from semcomp.models.convolutional.windows import gathered, windows
from semcomp.models.dropout import Dropout
from semcomp.models.encoder import Encoded, Encoder
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices, offsets_of

Sizes = list[Annotated[int, Field(ge=1, le=64)]]


class DCNNConfig(Config):
    rows: int = Field(48, ge=2, description="Features that a word is narrowed to. Each layer halves them.")
    windows: Sizes = Field([10, 7], min_length=1, description="The width of each layer's.")
    maps: Sizes = Field([6, 12], description="Each layer's feature maps.")
    top: int = Field(5, ge=1, le=64, description="The k of the last layer.")
    dropout: float = Field(0.0, ge=0, lt=1, description="On the word vectors.")

    @model_validator(mode="after")
    def _layers_fit(self) -> Self:
        if len(self.maps) != len(self.windows):
            raise UserError("encoder.windows and encoder.maps differ in length; give each a number for every layer.")
        if self.rows % (folded := 2 ** len(self.windows)):
            raise UserError(f"Each layer folds the rows in pairs; make encoder.rows a multiple of {folded}.")
        return self


class FoldedConv(nn.Module):
    """A position's features are [rows, maps], flattened. A pair of rows is convolved and folded in one product."""

    def __init__(self, rows: int, window: int, maps_in: int, maps: int) -> None:
        super().__init__()
        bound = (3 / (2 * window * maps_in)) ** 0.5
        self.filters = nn.Parameter(torch.empty(rows // 2, window, 2, maps_in, maps).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(rows // 2 * maps))

    def forward(self, values: Tensor, lengths: Indices, k: Indices) -> Tensor:
        pairs, window = self.filters.shape[:2]
        seen = gathered(values, windows(offsets_of(lengths), np.arange(1 - window, 1), window - 1))
        folded = seen.unflatten(2, (pairs, -1)).permute(2, 0, 1, 3).flatten(2) @ self.filters.flatten(1, 3)
        return (k_max(folded.transpose(0, 1).flatten(1), lengths + window - 1, k) + self.bias).tanh()


class DCNN(Encoder):
    """Kalchbrenner, Grefenstette and Blunsom (2014), after a linear layer that narrows the words to `rows`.

    A layer convolves each row alone, widely, and sums over the maps below; adds the rows in pairs; keeps each row's k
    largest values in their order; and adds a bias before a tanh. At layer l of L, on s words,

        k = max(top, ⌈s (L − l) / L⌉)

    The sentence's vector is all of the last layer: [top, rows / 2^L, its maps], flattened.
    """

    Config = DCNNConfig

    def __init__(self, config: DCNNConfig, width: int) -> None:
        super().__init__()
        self.top, self.size = config.top, config.top * (config.rows >> len(config.maps)) * config.maps[-1]
        self.dropout, self.from_word = Dropout(config.dropout), nn.Linear(width, config.rows)
        shapes = zip(config.windows, [1, *config.maps], config.maps, strict=False)
        self.layers = nn.ModuleList(FoldedConv(config.rows >> depth, *shape) for depth, shape in enumerate(shapes))

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        values = select_rows(self.from_word(self.dropout(words)), sentences.tokens)
        lengths, depth = sentences.lengths, len(self.layers)
        for above, layer in zip(reversed(range(depth)), self.layers, strict=True):
            k = np.maximum(self.top, -(-sentences.lengths * above // depth))
            values, lengths = layer(values, lengths, k), k
        return Encoded(values.view(len(sentences), -1))
