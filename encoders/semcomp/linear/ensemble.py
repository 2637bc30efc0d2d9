"""Members fitted fold by fold, and summed into one layer over the vectors and the n-grams."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from semcomp.linear.folds import Fold, held_rows
from semcomp.linear.layers import Floats, JointLayer, Layer, Matrices
from semcomp.linear.members import MEMBERS, Member, TrainingSet, column_members
from semcomp.linear.objectives import CrossEntropy, Objective
from semcomp.linear.stacking import Stack, stacked
from semcomp.structure.trees import Indices

FEW_ROWS = 20
"""With fewer held-out rows, the members' weights stay nearer to their prior."""

Members = Sequence[tuple[str, Layer]]
"""Each after the name of the matrix that it reads."""


def summed(members: Members, stack: Stack) -> JointLayer:
    layers, bias = dict[str, Floats](), stack.bias
    for (reads, member), weight in zip(members, stack.weights, strict=True):
        layers[reads], bias = layers.get(reads, 0) + weight * member.weight, bias + weight * member.bias
    return JointLayer(layers, bias)


@dataclass(frozen=True)
class LinearEnsemble:
    """`targets` has a row for each text, and zeros where that has no label.

    With `balance`, rare labels count for as much as common ones in stacking. Members are fitted in threads, and BLAS
    is kept to one meanwhile, for its own would spin on the cores that they need.
    """

    objective: Objective
    matrices: Matrices
    targets: Floats
    balance: bool

    @property
    def by_name(self) -> dict[str, Member]:
        """The members that have a matrix to read."""
        usual = {name: member for name, member in MEMBERS.items() if member.reads in self.matrices}
        return usual | column_members(self.matrices)

    @property
    def names(self) -> list[str]:
        return list(self.by_name)

    def training_set(self, rows: Indices) -> TrainingSet:
        return TrainingSet(self.objective, rows, self.targets[rows])

    def _fitted(self, name: str, rows: Indices) -> tuple[str, Layer]:
        reads, fit = self.by_name[name]
        weight, bias = fit(self.matrices[reads], self.training_set(rows))
        if reads == "words":
            reads, weight = "ngrams", np.pad(weight, [(0, self.matrices["ngrams"].shape[1] - len(weight)), (0, 0)])
        return reads, Layer(weight, bias)

    def members(self, names: Sequence[str], rows: Indices) -> Members:
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(torch.get_num_threads()) as pool:
            return list(pool.map(self._fitted, names, repeat(rows)))

    def held_out(self, names: Sequence[str], folds: Sequence[Fold]) -> dict[str, Floats]:
        """Each member's scores for the held rows of one fold after another."""

        def scored(name: str, fold: Fold) -> Floats:
            reads, layer = self._fitted(name, fold.train)
            return layer(self.matrices[reads][fold.held])

        with threadpool_limits(1, "blas"), ThreadPoolExecutor(torch.get_num_threads()) as pool:
            started = {name: pool.map(scored, repeat(name), folds) for name in reversed(names)}  # Slowest first.
            return {name: np.concatenate(list(started[name])) for name in names}

    def stack(self, scores: Sequence[Floats], folds: Sequence[Fold], names: Sequence[str] = ()) -> Stack:
        """Given the members' `names`, those of single columns count for nothing until the held-out rows show more."""
        held = self.targets[held_rows(folds)]
        importance = self.objective.class_weights(held).max(axis=1) if self.balance else np.ones(len(held), np.float32)
        if isinstance(self.objective, CrossEntropy):
            # A row counts for nothing if it is held out from members that never met its label.
            met = [self.targets[fold.held] @ self.targets[fold.train].any(axis=0) for fold in folds]
            importance = importance * np.concatenate(met)
            # Among a few rows, the held-out label is much the rarer in training, so every member seems to mislead.
            importance *= min(1, len(held) / FEW_ROWS) ** 2
        trusted = [":" not in name for name in names] or None
        return stacked(self.objective, scores, held, self.targets[np.concatenate(folds[0])], importance, trusted)
