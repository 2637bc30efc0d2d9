"""Targets for the rows that have none, from a head over a teacher's vectors.

The head's answer for a row is pooled with those for its nearest neighbours (Zhou et al. 2003). The pooled answer is one
more member, so cross-validation says how much it counts.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse import csr_array
from torch.nn.functional import normalize

from semcomp.structure.trees import Indices
from semcomp.tasks.head.ensemble import Ensemble, Head, summed
from semcomp.tasks.head.solver import Floats, Linear
from semcomp.tasks.head.stacking import Fold

NEIGHBOURS, ROUNDS, OWN_SHARE = 10, 5, 0.2
BLOCK = 20_000
"""Neighbours are looked for among so many rows, so that the work grows with the rows and not with their square."""


def _neighbours(vectors: Floats) -> csr_array:
    """The matrix that gives each row the mean of its own value and its neighbours'."""
    directions, blocks = normalize(torch.from_numpy(vectors - vectors.mean(axis=0))), -(-len(vectors) // BLOCK)
    nearest = np.empty((len(vectors), min(NEIGHBOURS + 1, len(vectors) // blocks)), np.int64)
    for block in (np.arange(first, len(vectors), blocks) for first in range(blocks)):
        among = directions[block]
        found = [(part @ among.T).topk(nearest.shape[1]).indices for part in among.split(1024)]
        nearest[block] = block[torch.cat(found).numpy()]
    shares, starts = np.full(nearest.size, 1 / nearest.shape[1], np.float32), np.arange(len(vectors) + 1)
    return csr_array((shares, nearest.ravel(), starts * nearest.shape[1]), (len(vectors), len(vectors)))


class Teacher:
    """`ensemble` has the teacher's vectors, and `folds` are of the rows with labels.

    held_out: the scores of its head alone for the held rows
    """

    def __init__(self, ensemble: Ensemble, folds: Sequence[Fold]) -> None:
        self.ensemble, self.neighbours = ensemble, _neighbours(ensemble.features["vectors"])
        members = [ensemble.members(ensemble.names, fold.train) for fold in folds]
        by_fold = [ensemble.scores(own, fold.held) for own, fold in zip(members, folds, strict=True)]
        scores = list(map(np.concatenate, zip(*by_fold, strict=True)))
        self.stack = ensemble.stack(scores, folds)
        self.held_out = self.stack(scores)
        pooled = [self._pooled(own, fold.train)[1][fold.held] for own, fold in zip(members, folds, strict=True)]
        self.pooling = ensemble.stack([self.held_out, np.concatenate(pooled)], folds)

    def _head(self, members: Sequence[tuple[str, Linear]]) -> Head:
        return summed(members, self.stack.weights, self.stack.bias)

    def _pooled(self, members: Sequence[tuple[str, Linear]], known: Indices) -> list[Floats]:
        """Every row's scores, before pooling and after."""
        target, scores = self.ensemble.target, self._head(members)(self.ensemble.features)
        pooled = own = target.expected(scores).copy()
        for _ in range(ROUNDS):
            pooled[known] = self.ensemble.targets[known]
            pooled = OWN_SHARE * own + (1 - OWN_SHARE) * (self.neighbours @ pooled)
        return [scores, target.link(pooled)]

    def taught(self, known: Indices) -> tuple[Floats, Head]:
        """Every row's targets, given those of the `known` rows; and the head that learned from those."""
        members = self.ensemble.members(self.ensemble.names, known)
        targets = self.ensemble.target.expected(self.pooling(self._pooled(members, known)))
        targets[known] = self.ensemble.targets[known]
        return targets, self._head(members)
