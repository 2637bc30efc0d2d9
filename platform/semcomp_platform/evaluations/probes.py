"""Logistic regression on frozen vectors, as SentEval (Conneau and Kiela 2018) has it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
import polars as pl
from pydantic import Field

from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.linear.logistic import Fit, Regressions
from semcomp.metrics.error_analysis import label_errors
from semcomp_platform.evaluations.evaluation import Evaluation, Items, Metrics, Vectors, confusion

GRID = (0.25, 0.5, 1, 2, 4, 8)
"""Inverse strengths of the L2 penalty: scikit-learn's `C`."""
WIDE_GRID = (0.5, 1, 2, 4, 8, 16, 32)
"""For sets with a test split and no dev split."""


def one_hot(y: np.ndarray) -> np.ndarray:
    if len(np.unique(y)) < 2:
        raise UserError("A probe's training rows have under two labels; give more rows of each label.")
    return np.eye(y.max() + 1)[y]


def best_fit(x: np.ndarray, targets: np.ndarray, on_dev: Callable[[Fit], float]) -> Fit:
    return max(Regressions(x, targets).fit([(np.ones(len(x)), strength) for strength in GRID]), key=on_dev)


def right(fit: Fit, x: np.ndarray, y: np.ndarray) -> int:
    return int(np.sum(fit.predict(x) == y))


def folds(y: np.ndarray, groups: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """The masks of stratified folds, which never split a group."""
    _, firsts, where = np.unique(groups, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.RandomState(1111).permutation(len(firsts)), y[firsts]))
    fold = (np.argsort(order) % count)[where]
    return (fold == one for one in np.unique(fold))


def cross_validated_fit(x: np.ndarray, y: np.ndarray, groups: np.ndarray, count: int, grid: Sequence[float]) -> Fit:
    regressions, masks = Regressions(x, one_hot(y)), list(folds(y, groups, count))

    def score(strength: float) -> int:
        fits = regressions.fit([(~held, strength) for held in masks])
        return sum(right(fit, x[held], y[held]) for fit, held in zip(fits, masks, strict=True))

    return regressions.fit([(np.ones(len(x)), max(grid, key=score))])[0]


def symmetric(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return np.hstack([np.abs(u - v), u * v])


def directed(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return np.hstack([u, v, symmetric(u, v)])


class ProbeConfig(Config):
    folds: int = Field(10, ge=2, le=20, description="Of cross-validation.")


class Probe(Evaluation):
    """Its rows have a `label`. The penalty is chosen on dev, or else by cross-validation on train.

    With no splits at all, every row is scored by nested cross-validation. Rows of one `group`, if that is a column,
    stay in one fold.
    """

    Config: ClassVar[type[Config]] = ProbeConfig
    suite = "transfer"
    headline: ClassVar[Sequence[str]] = ("accuracy",)

    def features(self, rows: pl.DataFrame, vectors: Vectors) -> np.ndarray:
        return symmetric(vectors(rows["text"]), vectors(rows["text2"])) if "text2" in rows else vectors(rows["text"])

    def labels(self, rows: pl.DataFrame) -> list[str]:
        return sorted(set(rows["label"]))

    def judge(self, rows: pl.DataFrame, vectors: Vectors) -> Items:
        codes, count = {label: code for code, label in enumerate(self.labels(rows))}, self.config.folds
        x, y = self.features(rows, vectors), np.array([codes[label] for label in rows["label"]])
        groups = rows["group"].to_numpy() if "group" in rows else np.arange(len(y))
        if "split" not in rows:
            chosen = np.empty_like(y)
            for held in folds(y, groups, count):
                chosen[held] = cross_validated_fit(x[~held], y[~held], groups[~held], count, GRID).predict(x[held])
            return {"gold": y, "chosen": chosen}
        train, dev, scored = ((rows["split"] == name).to_numpy() for name in ("train", "dev", self.split))
        if dev.any():
            fit = best_fit(x[train], one_hot(y[train]), lambda fit: right(fit, x[dev], y[dev]))
        else:
            fit = cross_validated_fit(x[train], y[train], groups[train], count, WIDE_GRID)
        return {"gold": y[scored], "chosen": fit.predict(x[scored])}

    def metrics(self, items: Items) -> Metrics:
        return {"accuracy": float(np.mean(items["gold"] == items["chosen"])), "count": len(items["gold"])}

    def details(self, rows: pl.DataFrame, items: Items, vectors: Vectors) -> dict[str, Any]:
        commonest = float(np.bincount(items["gold"]).max() / len(items["gold"]))
        errors, matrix = label_errors(self.labels(rows), **items), confusion(self.labels(rows), **items)
        return {"baselines": {"the commonest label": commonest}, "errors": errors} | matrix
