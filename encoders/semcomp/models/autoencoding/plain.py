"""The plain autoencoder."""

from collections.abc import Iterable

import numpy as np
from pydantic import Field
from torch import Tensor, nn

from semcomp.config import Config
from semcomp.engine.transfer import select_rows
from semcomp.models.autoencoding.guard import error, unit
from semcomp.models.encoder import Encoded, Encoder
from semcomp.models.pooling import pool
from semcomp.sentences import Sentences
from semcomp.structure.trees import ranges


class AutoencoderConfig(Config):
    size: int = Field(300, ge=1, description="The dimensions of the code.")
    slots: int = Field(4, ge=1, description="How many stretches a sentence is cut into.")


class Autoencoder(Encoder):
    """Hinton and Salakhutdinov (2006), with one layer. It needs an input of one width, so a sentence of n words is
    cut into k slots, of which slot i has the words from ⌊i n / k⌋ up to ⌈(i + 1) n / k⌉.

        x_i = unit(Σ unit(word))        v = tanh(W [x_1; …; x_k] + b)        x' = D v + d

    W is [size, k width]. The error is the mean of ½ ‖x'_i − x_i‖².
    """

    Config = AutoencoderConfig
    reconstructs = True

    def __init__(self, config: AutoencoderConfig, width: int) -> None:
        super().__init__()
        self.size, self.slots = config.size, config.slots
        self.squeeze, self.rebuild = nn.Linear(self.slots * width, self.size), nn.Linear(self.size, self.slots * width)

    def reconstruction_weights(self) -> Iterable[Tensor]:
        return self.rebuild.parameters()

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        edges, firsts = np.outer(sentences.lengths, np.arange(self.slots + 1)), sentences.offsets[:-1, None]
        starts, stops = (firsts + edges[:, :-1] // self.slots).ravel(), (firsts - -edges[:, 1:] // self.slots).ravel()
        rows = select_rows(unit(words), sentences.tokens[ranges(starts, stops)])
        x = unit(pool(rows, stops - starts, "sum")).unflatten(0, (-1, self.slots))
        vectors = self.squeeze(x.flatten(1)).tanh()
        return Encoded(vectors, errors=lambda: error(self.rebuild(vectors).view_as(x), x).mean(dim=1))
