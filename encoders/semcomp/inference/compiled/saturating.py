"""`SaturatingBag`, whose docstring has the equations. It has no matmul, so this form is in float32."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from semcomp.inference.compiled.words import Words
from semcomp.native.lanes import LANES, get, put
from semcomp.native.rows import Floats, floats, kernel, row, zeros
from semcomp.structure.trees import Indices


def weighted_bags(config: Any, words: int, tokens: Indices, offsets: Indices) -> tuple[Indices, Indices, Floats]:
    """Each sentence's distinct words, back to back; the offsets of those runs; and each word's share of its run."""
    sentences = np.arange(len(offsets))
    cells = np.repeat(sentences[:-1], np.diff(offsets)) * words + tokens
    cells, firsts, counts = np.unique(cells, return_index=True, return_counts=True)
    owners, ids = np.divmod(cells, words)
    gains = 1 + config.lead * np.exp((offsets[owners] - firsts) / config.lead_tokens)
    weights = gains * counts / (counts + config.k1)
    weights /= np.bincount(owners, weights)[owners]
    return ids, owners.searchsorted(sentences), weights.astype(np.float32)


@kernel
def _weighted_sums(words: Floats, ids: Indices, offsets: Indices, shares: Floats, out: Floats) -> None:
    size = words.shape[1]
    for sentence in range(len(out)):
        for column in range(0, size, LANES):
            at, sums = (column, size), zeros()
            for place in range(offsets[sentence], offsets[sentence + 1]):
                sums = sums + get(row(words, ids[place]), 0, at) * shares[place]
            put(row(out, sentence), 0, at, sums)


@dataclass(frozen=True)
class CompiledSaturatingBag:
    config: Any

    def __call__(self, words: Words, tokens: Indices, offsets: Indices) -> Floats:
        vectors = floats(len(offsets) - 1, words.vectors.shape[1])
        _weighted_sums(words.vectors, *weighted_bags(self.config, len(words.vectors), tokens, offsets), vectors)
        return vectors
