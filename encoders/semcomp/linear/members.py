"""The linear models that a head is a weighted sum of. Each is fitted to some rows of a matrix."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from semcomp.linear.centroids import near_centroids
from semcomp.linear.keywords import keyword_strengths
from semcomp.linear.layers import Floats, Layer, Matrix
from semcomp.linear.objectives import Objective
from semcomp.linear.solver import solve
from semcomp.structure.trees import Indices


class TrainingSet(NamedTuple):
    """`targets` has one for each of `rows`."""

    objective: Objective
    rows: Indices
    targets: Floats

    @property
    def class_weights(self) -> Floats:
        """[rows, outputs] the square root of balanced class weights."""
        return np.sqrt(self.objective.class_weights(self.targets))


def _solved(x: Matrix, train: TrainingSet, costs: Floats, scales: Floats | None = None) -> Layer:
    objective, rows, targets = train
    return solve(x, rows, objective.hardened(targets), costs, objective.hinge, scales)


def plain_svm(x: Matrix, train: TrainingSet) -> Layer:
    """With C = 1, as scikit-learn's LinearSVC has by default; for a number, ridge regression."""
    return _solved(x, train, np.full_like(train.targets, 1 if train.objective.hinge else 0.5))


def _costs(train: TrainingSet) -> Floats:
    return train.class_weights * np.float32(1 if train.objective.hinge else 0.3)


def svm(x: Matrix, train: TrainingSet) -> Layer:
    return _solved(x, train, _costs(train))


def _sides(train: TrainingSet) -> np.ndarray:
    """[rows, sides] each label's rows, and any that have none. A number's sides are above its mean and below."""
    sides = train.objective.hardened(train.targets) > 0
    return np.column_stack([sides, ~sides.any(axis=1)]) if sides.shape[1] == 1 or not sides.any(axis=1).all() else sides


def nb_scales(x: csr_array, train: TrainingSet) -> Floats:
    """Wang and Manning (2012): each n-gram is scaled by naive Bayes' log-count ratio, so telling ones cost less.

    Among many labels the ratio is from its likeliest label to the mean one, and for a number from the texts above the
    mean to those below.
    """
    present, sides = x[train.rows], _sides(train)
    mean_squares = np.bincount(present.indices, present.data**2, x.shape[1]) / len(train.rows)
    present.data[:] = 1
    counts = present.T @ sides.astype(np.float32) + 1
    logs = np.log(counts / counts.sum(axis=0))
    ratios = logs.max(axis=1) - logs.mean(axis=1)
    return (ratios / np.sqrt(max(mean_squares @ ratios**2, 1e-12))).astype(np.float32)


def nb_svm(x: csr_array, train: TrainingSet) -> Layer:
    return _solved(x, train, 3 * _costs(train), nb_scales(x, train))


def keyword_scales(x: csr_array, train: TrainingSet) -> Floats:
    """How far each n-gram goes with a label more than by chance, or 0. `x` is of 0 and 1."""
    strengths = keyword_strengths(present := x[train.rows], _sides(train))
    return (strengths / np.sqrt(max((present @ strengths**2).mean(), 1e-12))).astype(np.float32)


def keyword_svm(x: csr_array, train: TrainingSet) -> Layer:
    scales, weight = keyword_scales(x, train), np.zeros((x.shape[1], train.targets.shape[1]), np.float32)
    columns = np.flatnonzero(scales)
    weight[columns], bias = _solved(x[:, columns], train, 3 * _costs(train), scales[columns])
    return Layer(weight, bias)


def centroids(vectors: Floats, train: TrainingSet) -> Layer:
    return near_centroids(vectors[train.rows], train.objective, train.targets, train.class_weights.max(axis=1))


class Member(NamedTuple):
    """It `reads` the vectors, all the n-grams, or those of words."""

    reads: str
    fit: Callable[..., Layer]


MEMBERS = {
    "ngram_svm": Member("ngrams", svm),
    "nb_svm": Member("words", nb_svm),
    "vector_svm": Member("vectors", svm),
    "centroids": Member("vectors", centroids),
}
SCALES: dict[Callable[..., Layer], Callable[..., Floats]] = {nb_svm: nb_scales, keyword_svm: keyword_scales}
"""Of the members that scale their columns."""
_OF_COLUMNS: dict[str, list[Callable[..., Layer]]] = {
    "opening": [svm, nb_svm],
    "words": [nb_svm],
    "keywords": [keyword_svm],
}


def column_members(matrices: Iterable[str]) -> dict[str, Member]:
    """Those of the matrices of a row's columns, which are named `kind:column`. Most kinds have an SVM alone."""
    fits = ((name, fit) for name in matrices if ":" in name for fit in _OF_COLUMNS.get(name.partition(":")[0], [svm]))
    return {f"{fit.__name__}:{name.removesuffix(':')}": Member(name, fit) for name, fit in fits}
