"""Statistics that are quick enough for a thousand resamples."""

import numpy as np
from numpy.typing import ArrayLike


def pearson(first: np.ndarray, second: np.ndarray) -> float:
    """NaN if either is constant."""
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else np.nan


def _ranks(values: np.ndarray) -> np.ndarray:
    _, where, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[where]


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    """Ties share their mean rank."""
    return pearson(_ranks(first), _ranks(second))


def correlations(gold: np.ndarray, said: np.ndarray) -> dict[str, float]:
    return {"spearman": spearman(gold, said), "pearson": pearson(gold, said)}


def average_precision(gold: np.ndarray, scores: np.ndarray) -> float:
    """The mean precision at each true item's score. Equal scores pass the threshold together."""
    _, where = np.unique(-scores, return_inverse=True)
    true = np.bincount(where, gold)
    return float((true * np.cumsum(true) / np.cumsum(np.bincount(where))).sum() / true.sum())


def label_counts(gold: np.ndarray, chosen: np.ndarray, labels: int) -> list[np.ndarray]:
    """For each label, how often it is rightly chosen, is true, and is chosen.

    A row has a label's index, with -1 for no answer; or a boolean for each label. A true label may lie beyond
    the `labels` that can be chosen.
    """
    if gold.ndim == 2:
        return [marks.sum(axis=0) for marks in (gold & chosen, gold, chosen)]
    labels = max(labels, gold.max(initial=0) + 1)
    return [np.bincount(ids, minlength=labels) for ids in (gold[gold == chosen], gold, chosen[chosen >= 0])]


def f1(right: ArrayLike, true: ArrayLike, said: ArrayLike) -> np.ndarray:
    """From `label_counts`, or any such counts. It is NaN where nothing is true and nothing said."""
    either = np.add(true, said)
    return np.divide(np.multiply(2, right), either, out=np.full(either.shape, np.nan), where=either > 0)


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The expected gap between confidence and accuracy (Naeini et al. 2015), in ten bins of one width."""
    bins = np.minimum(confidence * 10, 9).astype(np.int64)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def share(name: str, totals: np.ndarray, counts: np.ndarray) -> dict[str, float]:
    """The figure `name`, a mean over only some of the items or their parts, with its own count; or nothing."""
    count = int(counts.sum())
    return {name: float(totals.sum()) / count, f"{name.rpartition('_')[0]}_count": count} if count else {}
