"""The decomposable attention model."""

import torch
from pydantic import Field
from torch import Tensor, nn

from semcomp.models.attentive.attention import Layout, Sides, align, attend
from semcomp.models.attentive.encoder import PairConfig, PairEncoder
from semcomp.models.dropout import Dropout
from semcomp.models.encoder import Encoded
from semcomp.models.pooling import pool
from semcomp.sentences import Sentences

FAR = 11
"""Words at least so far apart, on one side, share a bias."""


class DecomposableConfig(PairConfig):
    size: int = Field(200, ge=1)
    intra: bool = Field(False, description="Let each word attend within its own sentence first.")


def _two_layers(width: int, config: PairConfig) -> nn.Module:
    """They start by keeping their input's scale, so that from the first step a word attends most to its like."""
    first, second = nn.Linear(width, config.size), nn.Linear(config.size, config.size)
    for layer in (first, second):
        nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(dropout := Dropout(config.dropout), first, nn.ReLU(), dropout, second, nn.ReLU())


class Decomposable(PairEncoder):
    """Parikh et al. (2016). Without `intra` it is blind to word order. This is the premise's half.

        ā_i = P a_i        with intra:  ā_i ← [ā_i; Σ_j softmax_j(I(ā_i) · I(ā_j) + d_{i−j}) ā_j]
        β_i = Σ_j softmax_j(F(ā_i) · F(b̄_j)) b̄_j        u = Σ_i G([ā_i; β_i])

    P is [size, width], and F, G and I are each two layers of `size` with ReLUs. The paper's H is the task's perceptron.
    Unlike the paper, it adds no null word, and does not scale the word vectors to length 1.
    """

    Config = DecomposableConfig

    def __init__(self, config: DecomposableConfig, width: int) -> None:
        super().__init__(config, config.size)
        self.project, wide = nn.Linear(width, config.size, bias=False), config.size * (1 + config.intra)
        self.keys, self.compare = _two_layers(wide, config), _two_layers(2 * wide, config)
        self.intra = _two_layers(config.size, config) if config.intra else None
        if config.intra:
            self.distances = nn.Parameter(torch.zeros(2 * FAR + 1))

    def _within(self, rows: Tensor, keys: Tensor, layout: Layout) -> Tensor:
        keys, places = layout.padded(keys), torch.arange(layout.mask.shape[1], device=rows.device)
        scores = keys @ keys.mT + self.distances[(places[:, None] - places).clamp(-FAR, FAR) + FAR]
        return torch.cat([rows, layout.flat(attend(scores, layout.mask, layout.padded(rows)))], dim=1)

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        sides, projected = Sides(sentences.lengths, words), self.project(words)
        rows = self.tokens(projected, sentences)
        if self.intra:
            inner = sides.split(self.tokens(self.intra(projected), sentences))
            rows = torch.cat(list(map(self._within, sides.split(rows), inner, (sides.premise, sides.hypothesis))))
        keys = self.keys(rows) if self.intra else self.tokens(self.keys(projected), sentences)
        aligned, scores = align(sides, keys, rows)
        compared = self.compare(torch.cat([rows, aligned], dim=1)).float()
        return Encoded(pool(compared, sentences.lengths, "sum"), scores=scores)
