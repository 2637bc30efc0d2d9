"""Paraphrase detection by dynamic pooling (Socher et al. 2011)."""

import re
from typing import Any

import numpy as np
import polars as pl
from scipy.spatial.distance import cdist

from semcomp_platform.evaluations.transfer import MRPC

SIDE = 15
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


def pooled(distances: np.ndarray, side: int = SIDE) -> np.ndarray:
    """The least in each cell of a grid of nearly equal cells. Where there are too few rows, they are repeated."""
    for axis in (0, 1):
        distances = np.minimum.reduceat(distances, np.arange(side) * distances.shape[axis] // side, axis)
    return distances


def _nodes(found: dict[str, Any]) -> np.ndarray:
    """The words first, and then the phrases."""
    longer = [phrase["stop"] - phrase["start"] > 1 for phrase in found["phrases"]]
    return found["vectors"][np.argsort(longer, kind="stable")]


def _surface_features(first: dict[str, Any], second: dict[str, Any]) -> list[float]:
    """The paper's three features of numbers, the difference in length, and the shares of phrases in common."""
    a, b = (set(_NUMBER.findall(" ".join(one["tokens"]))) for one in (first, second))
    phrases, other = ({phrase["text"].lower() for phrase in one["phrases"]} for one in (first, second))
    shared, gap = len(phrases & other), abs(len(first["tokens"]) - len(second["tokens"]))
    return [a == b, bool(a & b), a < b or b < a, gap, *sorted([shared / len(phrases), shared / len(other)])]


class DynamicPooling(MRPC):
    """A probe on the distances between every node of one sentence's tree and every node of the other's.

    The grid is standardised, and averaged with its mirror image, since a pair has no order.
    """

    suite, needs = "paraphrase", "phrases"
    headline = ("accuracy", "f1")

    def observe(self, model: Any, rows: pl.DataFrame) -> np.ndarray:
        features = []
        for some in rows.iter_slices(200):
            for first, second in zip(model.phrases(some["text"]), model.phrases(some["text2"]), strict=True):
                distances = cdist(_nodes(first), _nodes(second))
                grid = (pooled(distances) + pooled(distances).T)[np.triu_indices(SIDE)]
                surface = _surface_features(first, second)
                features.append([*(grid - grid.mean()) / (grid.std() or 1), grid.mean(), *surface])
        return np.array(features, np.float32)

    def features(self, rows: pl.DataFrame, vectors: Any) -> np.ndarray:
        """The few features outside the grid are scaled up, so that the L2 penalty falls on the grid."""
        train, cells = vectors[(rows["split"] == "train").to_numpy()], SIDE * (SIDE + 1) // 2
        scales = np.where(np.arange(train.shape[1]) < cells, cells**0.5, train.std(axis=0).clip(1e-6))
        return ((vectors - train.mean(axis=0)) / scales).astype(np.float32)
