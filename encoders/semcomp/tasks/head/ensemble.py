"""Members fitted fold by fold, and summed into one linear layer over the vectors and one over the n-grams."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from semcomp.structure.trees import Indices
from semcomp.tasks.head.members import MEMBERS, Lesson
from semcomp.tasks.head.solver import Floats, Linear, Matrix, product
from semcomp.tasks.head.stacking import Fold, Stack, stacked
from semcomp.tasks.head.targets import OneLabel, Target

Features = Mapping[str, Matrix]
"""`vectors`, and perhaps `ngrams` and their first columns, `words`, with a row for each text."""


class Head(NamedTuple):
    weights: Mapping[str, Floats]
    bias: Floats

    def __call__(self, features: Features) -> Floats:
        parts = [product(features[name], weight) for name, weight in self.weights.items()]
        return sum(parts, np.zeros((len(features["vectors"]), 1), np.float32)) + self.bias


def summed(members: Sequence[tuple[str, Linear]], weights: Floats, bias: Floats) -> Head:
    """Each member comes after what it reads."""
    layers: dict[str, Floats] = {}
    for (reads, member), weight in zip(members, weights, strict=True):
        layers[reads], bias = layers.get(reads, 0) + weight * member.weight, bias + weight * member.bias
    return Head(layers, bias)


@dataclass(frozen=True)
class Ensemble:
    """`targets` has a row for each text, and zeros where that has no label."""

    target: Target
    features: Features
    targets: Floats
    balance: bool
    seed: int

    @property
    def names(self) -> list[str]:
        return [name for name, member in MEMBERS.items() if member.reads in self.features]

    def lesson(self, rows: Indices) -> Lesson:
        return Lesson(self.target, rows, self.targets[rows], self.seed)

    def members(self, names: Sequence[str], rows: Indices) -> list[tuple[str, Linear]]:
        def fitted(name: str) -> tuple[str, Linear]:
            reads, fit = MEMBERS[name]
            weight, bias = fit(self.features[reads], self.lesson(rows))
            if reads == "words":
                reads, weight = "ngrams", np.pad(weight, [(0, self.features["ngrams"].shape[1] - len(weight)), (0, 0)])
            return reads, Linear(weight, bias)

        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            return list(pool.map(fitted, names))

    def scores(self, members: Sequence[tuple[str, Linear]], rows: Indices) -> list[Floats]:
        return [member(self.features[reads][rows]) for reads, member in members]

    def held_out(self, names: Sequence[str], folds: Sequence[Fold]) -> dict[str, Floats]:
        """Each member's scores for the held rows of one fold after another."""
        by_fold = [self.scores(self.members(names, fold.train), fold.held) for fold in folds]
        return dict(zip(names, map(np.concatenate, zip(*by_fold, strict=True)), strict=True))

    def stack(self, scores: Sequence[Floats], folds: Sequence[Fold]) -> Stack:
        learned, held = self.targets[np.concatenate(folds[0])], self.targets[held_rows(folds)]
        if not isinstance(self.target, OneLabel):
            return stacked(self.target, scores, held, learned, self.balance)
        # A label's only text is held out from members that never met the label.
        met = [self.targets[fold.held] @ self.targets[fold.train].any(axis=0) for fold in folds]
        return stacked(self.target, scores, held, learned, self.balance, np.concatenate(met))


def held_rows(folds: Sequence[Fold]) -> Indices:
    return np.concatenate([fold.held for fold in folds])
