"""Intervals and paired tests, by resampling the items that were scored.

The resamples follow from the items alone. Two models' replicates on one set are therefore paired, whenever and
wherever each was computed.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from semcomp_platform.evaluations.evaluation import Items

RESAMPLES = 1000

Replicates = NDArray[np.float64]
"""A figure on each resample; NaN where that has none."""


def is_count(name: str) -> bool:
    return name.endswith("count")


def replicate(
    metrics: Callable[[Items], Mapping[str, float]], items: Items, keys: np.ndarray | None = None
) -> dict[str, Replicates]:
    """Items that share one of the `keys` are drawn together, and then the items' order does not matter."""
    # NumPy promises never to change this generator's stream.
    random, count = np.random.RandomState(0), len(next(iter(items.values())))
    groups = None if keys is None else np.unique(keys, return_inverse=True)[1]
    size = count if groups is None else groups.max() + 1
    draws = (random.randint(size, size=size) for _ in range(RESAMPLES))
    if groups is not None:
        draws = (np.repeat(np.arange(count), np.bincount(drawn, minlength=size)[groups]) for drawn in draws)
    with np.errstate(all="ignore"):
        found = [metrics({name: values[drawn] for name, values in items.items()}) for drawn in draws]
        names = [name for name in metrics(items) if not is_count(name)]
    return {name: np.array([one.get(name, np.nan) for one in found]) for name in names}


def interval(replicates: Replicates) -> list[float]:
    """The middle 95%."""
    return np.nanpercentile(replicates, [2.5, 97.5]).tolist()


def over_seeds(runs: Sequence[Replicates], salt: int) -> Replicates:
    """Of the mean over some runs. The runs are resampled too, so seed variance counts beside that of the items."""
    drawn = np.random.RandomState(salt).randint(len(runs), size=(len(runs), RESAMPLES))
    return np.take_along_axis(np.array(runs), drawn, axis=0).mean(axis=0)


def p_value(first: Replicates, second: Replicates) -> float:
    """Two-sided, for the hypothesis that the two do not differ."""
    differences = (first - second)[np.isfinite(first - second)]
    against = min(int((differences <= 0).sum()), int((differences >= 0).sum()))
    return min(1.0, 2 * (against + 1) / (len(differences) + 1))
