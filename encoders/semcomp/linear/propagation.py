"""Targets for the rows that have none: an ensemble's answers, smoothed by label propagation (Zhou et al. 2003).

The smoothed answer is one more member, so cross-validation says how much it counts.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse import csr_array
from torch.nn.functional import normalize

from semcomp.linear.ensemble import LinearEnsemble, Members, summed
from semcomp.linear.folds import Fold
from semcomp.linear.layers import Floats, JointLayer
from semcomp.structure.trees import Indices

NEIGHBOURS, ROUNDS, RESTART = 10, 5, 0.2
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


class LabelPropagation:
    """`folds` are of the rows with labels. `held_out` has the ensemble's scores for their held rows, unsmoothed."""

    def __init__(self, ensemble: LinearEnsemble, folds: Sequence[Fold]) -> None:
        self.ensemble, self.neighbours = ensemble, _neighbours(ensemble.matrices["vectors"])
        fits = [(ensemble.members(ensemble.names, fold.train), fold) for fold in folds]
        by_fold = [[layer(ensemble.matrices[reads][fold.held]) for reads, layer in members] for members, fold in fits]
        scores = list(map(np.concatenate, zip(*by_fold, strict=True)))
        self.stack = ensemble.stack(scores, folds, ensemble.names)
        self.held_out = self.stack(scores)
        propagated = [self._propagated(members, fold.train)[1][fold.held] for members, fold in fits]
        self.mixture = ensemble.stack([self.held_out, np.concatenate(propagated)], folds)

    def _propagated(self, members: Members, known: Indices) -> list[Floats]:
        """Every row's scores, before propagation and after."""
        objective, scores = self.ensemble.objective, summed(members, self.stack)(self.ensemble.matrices)
        smoothed = first = objective.expected(scores).copy()
        for _ in range(ROUNDS):
            smoothed[known] = self.ensemble.targets[known]
            smoothed = RESTART * first + (1 - RESTART) * (self.neighbours @ smoothed)
        return [scores, objective.link(smoothed)]

    def targets(self, known: Indices) -> tuple[Floats, JointLayer]:
        """Every row's, given those of the `known` rows; and the layer that learned from those."""
        members = self.ensemble.members(self.ensemble.names, known)
        targets = self.ensemble.objective.expected(self.mixture(self._propagated(members, known)))
        targets[known] = self.ensemble.targets[known]
        return targets, summed(members, self.stack)
