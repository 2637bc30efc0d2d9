"""Composition functions with no weights."""

from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import cosine_similarity

from semcomp.config import Config
from semcomp.embeddings.counts import CountVectors
from semcomp.embeddings.embedding import TokenEmbedding
from semcomp.engine.transfer import select_rows, to_device
from semcomp.errors import UserError
from semcomp.models.encoder import Encoded, Encoder
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices, offsets_of

_WEIGHTS = {
    "no-composition": (0, 1, 0),
    "add": (1, 1, 0),
    "weighted-add": (0.05, 0.95, 0),
    "kintsch": (1, 1, 0),
    "multiply": (0, 0, 1),
    "combined": (0, 0.95, 0.05),
}
"""α, β and γ, which are the paper's."""


class MitchellLapataConfig(Config):
    composition: Literal["no-composition", "add", "weighted-add", "kintsch", "multiply", "combined"] = Field(
        "combined", description="Which of the paper's models."
    )
    neighbours: int = Field(20, ge=1, description="Kintsch's: how many of the second word's are candidates.")


class MitchellLapata(Encoder):
    """Mitchell and Lapata (2008), for a noun u and the verb v after it:

        p = α u + β v + γ u ∗ v

    Kintsch's adds n, the one among v's nearest neighbours that is closest to u. A longer text is folded from the left,
    with each p scaled to the length of its v so that products stay in range. Words with no vector are passed over.
    """

    Config = MitchellLapataConfig
    needs_ranks = True

    def __init__(self, config: MitchellLapataConfig, width: int) -> None:
        super().__init__()
        self.config, self.size = config, width

    def attach(self, words: TokenEmbedding) -> None:
        if self.config.composition == "kintsch":
            if not isinstance(words, CountVectors):
                raise UserError("Kintsch's composition looks for neighbours among count vectors; set words=counts.")
            self.nearest = words.nearest

    def _compose(self, u: Tensor, v: Tensor, ranks: Indices) -> Tensor:
        alpha, beta, gamma = _WEIGHTS[self.config.composition]
        p = alpha * u + beta * v + gamma * u * v
        if self.config.composition == "kintsch":
            near = {rank: self.nearest(rank, self.config.neighbours) for rank in set(ranks.tolist())}
            candidates = torch.stack([near[rank] for rank in ranks.tolist()])
            p = p + candidates[range(len(u)), cosine_similarity(candidates, u[:, None], dim=2).argmax(dim=1)]
        return p * (v.norm(dim=1, keepdim=True) / p.norm(dim=1, keepdim=True).clamp(1e-20))

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        assert sentences.ranks is not None
        known = words.detach().any(dim=1).cpu().numpy()[sentences.tokens]
        tokens, lengths = sentences.tokens[known], np.bincount(sentences.owners[known], minlength=len(sentences))
        firsts, vectors = offsets_of(lengths)[:-1], words.new_zeros(len(sentences), self.size)
        for place in range(lengths.max()):
            ids = tokens[firsts[live := np.flatnonzero(lengths > place)] + place]
            v, rows = select_rows(words, ids), to_device(live, words)
            vectors = vectors.index_copy(0, rows, self._compose(vectors[rows], v, sentences.ranks[ids]) if place else v)
        return Encoded(vectors)
