"""A word from convolutions over its characters."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from semcomp.engine.transfer import to_device
from semcomp.models.convolutional.windows import gathered, windows
from semcomp.models.subword.characters import ROWS, characters
from semcomp.models.subword.composer import Composer, ComposerConfig
from semcomp.structure.trees import offsets_of


class CharCNNConfig(ComposerConfig):
    character_size: int = Field(15, ge=1, description="The dimensions of a character's vector.")
    filters: list[Annotated[int, Field(ge=1)]] = Field(
        [25, 50, 75, 100, 125, 150], min_length=1, max_length=16, description="How many of width 1, 2 and so on."
    )
    highways: int = Field(1, ge=0, le=16, description="The number of highway layers.")


class CharCNN(Composer):
    """Kim et al. (2016), with a last layer so that words may have any width. Past a word's end a filter sees zeros.

        y_k = max_i tanh(⟨C[i : i + m], H_k⟩ + b_k)        for each filter H_k, of width m
        t = σ(W_T y + b_T)        y ← t ∗ ReLU(W_H y + b_H) + (1 − t) ∗ y        in each highway layer
        c(w) = D y + d

    W_T and W_H are square, and b_T starts at −2.
    """

    Config = CharCNNConfig

    def __init__(self, config: CharCNNConfig, size: int, units: None) -> None:
        super().__init__(config, size, units)
        width, total = config.character_size, sum(config.filters)
        self.characters = nn.Embedding(ROWS, width)
        self.filters = nn.ModuleList(nn.Linear(m * width, count) for m, count in enumerate(config.filters, 1))
        self.highways = nn.ModuleList(highways := [nn.Linear(total, 2 * total) for _ in range(config.highways)])
        for highway in highways:
            nn.init.constant_(highway.bias[total:], -2)
        self.output = nn.Linear(total, size)

    def compose(self, words: Sequence[str]) -> Tensor:
        rows, lengths = characters(words)
        offsets, letters = offsets_of(lengths), self.characters(to_device(rows, self.output.weight))
        seen = gathered(letters, windows(offsets, np.arange(len(self.filters))))
        places, starts = torch.arange(len(rows), device=letters.device), to_device(offsets[:-1], letters)
        features = (filters(seen[:, :m].flatten(1)).float() for m, filters in enumerate(self.filters, 1))
        y = torch.cat([embedding_bag(places, maps, starts, mode="max") for maps in features], dim=1).tanh()
        for highway in self.highways:
            new, gate = highway(y).float().chunk(2, dim=1)
            y = y.lerp(new.relu(), gate.sigmoid())
        return self.output(y)
