"""Statistics that are quick enough to take a thousand times."""

import numpy as np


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


def f1(gold: np.ndarray, chosen: np.ndarray) -> float:
    """Of the label 1."""
    return float(2 * np.sum((gold == 1) & (chosen == 1)) / (np.sum(gold == 1) + np.sum(chosen == 1)))


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The expected gap between confidence and accuracy (Naeini et al. 2015), in ten bins of one width."""
    bins = np.minimum(confidence * 10, 9).astype(np.int64)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def share(name: str, totals: np.ndarray, counts: np.ndarray) -> dict[str, float]:
    """The figure `name`, a mean over only some of the items or their parts, with its own count; or nothing."""
    count = int(counts.sum())
    return {name: float(totals.sum()) / count, f"{name.rpartition('_')[0]}_count": count} if count else {}
