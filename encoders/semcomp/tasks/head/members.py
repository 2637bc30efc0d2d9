"""The linear models that the head is a weighted sum of. Each is fitted to some `rows` of a matrix."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from semcomp.structure.trees import Indices
from semcomp.tasks.head.solver import Floats, Linear, Matrix, solve
from semcomp.tasks.head.targets import Target
from semcomp.tasks.head.tuning import descend_on_vectors


class Lesson(NamedTuple):
    """What a member learns from. `targets` has one for each of `rows`."""

    target: Target
    rows: Indices
    targets: Floats
    seed: int


def _solved(x: Matrix, lesson: Lesson, costs: Floats, scales: Floats | None = None) -> Linear:
    target, rows, targets, _ = lesson
    return solve(x, rows, target.nearest(targets), costs, target.hinge, scales)


def plain_svm(x: Matrix, lesson: Lesson) -> Linear:
    """With C = 1, as scikit-learn's LinearSVC has by default; for a number, ridge regression."""
    return _solved(x, lesson, np.full_like(lesson.targets, 1 if lesson.target.hinge else 0.5))


def _costs(lesson: Lesson) -> Floats:
    """Halfway, in ratio, to counting each label alike."""
    return np.sqrt(lesson.target.rarity(lesson.targets)) * np.float32(1 if lesson.target.hinge else 0.3)


def svm(x: Matrix, lesson: Lesson) -> Linear:
    return _solved(x, lesson, _costs(lesson))


def nb_svm(x: csr_array, lesson: Lesson) -> Linear:
    """Wang and Manning (2012): each n-gram is scaled by naive Bayes' log-count ratio, so telling ones cost less.

    Among many labels the ratio is from its likeliest label to the mean one, and for a number from the texts above the
    mean to those below.
    """
    own, sides = x[lesson.rows], lesson.target.nearest(lesson.targets) > 0
    if sides.shape[1] == 1 or not sides.any(axis=1).all():
        sides = np.column_stack([sides, ~sides.any(axis=1)])
    mean_squares = np.bincount(own.indices, own.data**2, x.shape[1]) / len(lesson.rows)
    own.data[:] = 1
    counts = own.T @ sides.astype(np.float32) + 1
    logs = np.log(counts / counts.sum(axis=0))
    ratios = logs.max(axis=1) - logs.mean(axis=1)
    scales = ratios / np.sqrt(max(mean_squares @ ratios**2, 1e-12))
    return _solved(x, lesson, 3 * _costs(lesson), scales.astype(np.float32))


def centroids(vectors: Floats, lesson: Lesson) -> Linear:
    return descend_on_vectors(vectors, *lesson)


class Member(NamedTuple):
    """It `reads` the vectors, all the n-grams, or those of words."""

    reads: str
    fit: Callable[..., Linear]


MEMBERS = {
    "ngram_svm": Member("ngrams", svm),
    "nb_svm": Member("words", nb_svm),
    "vector_svm": Member("vectors", svm),
    "centroids": Member("vectors", centroids),
}
