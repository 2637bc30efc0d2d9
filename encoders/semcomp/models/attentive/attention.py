"""Masked attention and alignment. Rows are padded only for these products, and no padding gets any weight."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from semcomp.engine.transfer import to_device
from semcomp.structure.trees import Forest, Indices


class Layout:
    """Between sentences' rows back to back, [rows, size], and padded, [sentences, longest, size]."""

    def __init__(self, lengths: Indices, like: Tensor) -> None:
        real = np.arange(lengths.max()) < lengths[:, None]
        self.lengths, self.mask, self.places = lengths, to_device(real, like), to_device(np.flatnonzero(real), like)

    def padded(self, rows: Tensor) -> Tensor:
        empty = rows.new_zeros(self.mask.numel(), rows.shape[1])
        return empty.index_copy(0, self.places, rows).unflatten(0, self.mask.shape)

    def flat(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.places)


class Sides:
    """The layouts of a batch's premises and of its hypotheses, which follow them."""

    def __init__(self, lengths: Indices, like: Tensor) -> None:
        self.premise, self.hypothesis = (Layout(side, like) for side in np.split(lengths, 2))

    def split(self, rows: Tensor) -> tuple[Tensor, ...]:
        return rows.split([len(self.premise.places), len(self.hypothesis.places)])

    def padded(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        first, second = self.split(rows)
        return self.premise.padded(first), self.hypothesis.padded(second)


def attend(scores: Tensor, mask: Tensor, values: Tensor) -> Tensor:
    """[n, queries, size], from `scores` [n, queries, keys], the real keys [n, keys], and `values` [n, keys, size]."""
    return scores.masked_fill(~mask[:, None], -torch.inf).softmax(dim=2).to(values.dtype) @ values


def align(sides: Sides, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """For every row, the `values` of the other sentence, weighed by the softmax of the products of their `keys`.

    The products come second: [pairs, longest hypothesis, longest premise].
    """
    a, b = sides.padded(keys)
    scores, (a, b) = b @ a.mT, (a, b) if values is keys else sides.padded(values)
    for_a, for_b = attend(scores.mT, sides.hypothesis.mask, b), attend(scores, sides.premise.mask, a)
    return torch.cat([sides.premise.flat(for_a), sides.hypothesis.flat(for_b)]), scores


def local_inference(states: Tensor, aligned: Tensor, enhanced: bool = True) -> Tensor:
    return torch.cat([states, aligned, states - aligned, states * aligned] if enhanced else [states, aligned], dim=1)


def lexical_prior(sides: Sides, words: Tensor, weight: float) -> Tensor:
    """[the hypotheses' tokens, longest premise]: `weight` times the cosines of `words`, which has a row a token."""
    a, b = sides.padded(normalize(words.float(), dim=1))
    return weight * sides.hypothesis.flat(b @ a.mT).float()


class Additive(nn.Module):
    """One query a sentence: the score of key j is w · tanh(K y_j + Q query) + prior_j. K y is from `keys`."""

    def __init__(self, size: int, query: int) -> None:
        super().__init__()
        self.keys, self.query = nn.Linear(size, size, bias=False), nn.Linear(query, size, bias=False)
        self.score = nn.Linear(size, 1, bias=False)

    def forward(
        self, query: Tensor, keys: Tensor, mask: Tensor, values: Tensor, *, prior: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The weighed values, [n, their size], and the scores, [n, keys]."""
        scores = self.score((keys + self.query(query)[:, None]).tanh()).mT
        if prior is not None:
            scores = scores + prior[:, None]
        return attend(scores, mask, values)[:, 0], scores[:, 0]


def words_first(forest: Forest) -> Indices:
    """The nodes, with each tree's leaves first, so that an alignment of nodes starts with that of the words."""
    return np.lexsort((forest.left >= 0, np.repeat(np.arange(len(forest)), np.diff(forest.offsets))))
