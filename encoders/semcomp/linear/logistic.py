"""Many logistic regressions on the same rows at once.

Nested cross-validation takes some 600 fits. One at a time, each iteration of each reads all the rows from memory;
together, an iteration of them all is two matrix products. The optimum is that of scikit-learn's `LogisticRegression`,
and `benchmarks/solvers.py` times both.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_CELLS = 1 << 19
"""Logits in hand at a time, so that they stay in the cache."""
_ITERATIONS, _TOLERANCE, _LONGEST_STEP = 500, 1e-8, 8


def _softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(axis=0))
    return np.divide(weights, weights.sum(axis=0), out=weights)


class Fit(NamedTuple):
    weights: np.ndarray
    bias: np.ndarray

    def logits(self, x: np.ndarray) -> np.ndarray:
        return x @ self.weights.T + self.bias

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        return _softmax(self.logits(x).T).T

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.logits(x).argmax(axis=1)


class Regressions:
    """Each minimises C Σ cross-entropy + ½ ‖W‖², over its found rows of `x`. `targets` are [rows, labels].

    The rows are turned onto their principal axes, along which the curvature is about known. Conjugate gradients that
    are scaled by it, with a Newton step along each direction, then need a few dozen iterations.
    """

    def __init__(self, x: np.ndarray, targets: np.ndarray) -> None:
        self.mean = x.mean(axis=0, dtype=np.float64)
        centred = x - self.mean
        energy, self.axes = np.linalg.eigh(centred.T @ centred)
        self.x = np.hstack([centred @ self.axes, np.ones((len(x), 1))]).astype(np.float32)
        self.targets = np.ascontiguousarray(targets.T[:, None, :], np.float32)
        self.curvature = np.append(energy.clip(0), len(x)) / (4 * targets.shape[1])

    def fit(self, problems: Sequence[tuple[np.ndarray, float]]) -> list[Fit]:
        """For each mask of rows and its C."""
        fits, each = [], max(_CELLS // self.targets.size, 1)
        for start in range(0, len(problems), each):
            masks, strengths = map(np.array, zip(*problems[start : start + each], strict=True))
            for found in self._descend(masks.astype(np.float32), strengths).swapaxes(0, 1):
                weights = found[:, :-1] @ self.axes.T
                fits.append(Fit(weights, found[:, -1] - weights @ self.mean))
        return fits

    def _descend(self, masks: np.ndarray, strengths: np.ndarray) -> np.ndarray:
        """The weights as [labels, problems, width]."""

        def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
            return (first * second).sum(axis=(0, 2))[:, None]

        def times(array: np.ndarray, matrix: np.ndarray) -> np.ndarray:
            return (array.reshape(-1, len(matrix)).astype(np.float32, copy=False) @ matrix).reshape(*shape, -1)

        shape, (rows, width) = (len(self.targets), len(masks)), self.x.shape
        # Of two labels, only the difference of their weights is to be penalised.
        penalty = np.outer((1 + (shape[0] == 2)) / strengths, np.arange(width) < width - 1)
        weights, direction, scaled_before = np.zeros((3, *shape, width))
        logits, before = np.zeros((*shape, rows), np.float32), np.inf
        for _ in range(_ITERATIONS):
            chances = _softmax(logits)
            gradient = times((chances - self.targets) * masks, self.x) + penalty * weights
            scaled = gradient / (self.curvature + penalty)
            if not (unsettled := (left := dot(gradient, scaled)) > _TOLERANCE * rows).any():
                break
            direction = (dot(gradient, scaled - scaled_before) / before).clip(0) * direction - scaled
            change = times(direction, self.x.T)
            moved = chances * change
            bend = (((moved * change).sum(axis=0) - moved.sum(axis=0) ** 2) * masks).sum(axis=1, keepdims=True)
            step = -dot(gradient, direction) / (bend.clip(0) + dot(penalty * direction, direction) + 1e-30)
            longest = _LONGEST_STEP / (np.abs(change).max(axis=(0, 2))[:, None] + 1e-30)
            step = (step.clip(-longest, longest) * unsettled).astype(np.float32)
            weights += step * direction
            logits += step * change
            scaled_before, before = scaled, left + 1e-30
        return weights
