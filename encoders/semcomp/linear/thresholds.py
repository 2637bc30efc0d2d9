"""A threshold for each of several labels, from their probabilities on held-out rows."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from semcomp.linear.layers import Floats

CANDIDATES = np.arange(5, 96) / 100
PRIOR_ROWS, SMOOTHING = 30, 3
"""The positive rows at which a label's own evidence counts for half; and a deviation, in candidates."""
_TOLERANCE = 1e-3


def best_thresholds(probabilities: Floats, targets: Floats) -> list[float]:
    """Those with the highest F1, which is smoothed over the candidates; of any that tie, the nearest to 0.5.

    A rare label's few rows would be overfitted, so its targets are shrunk toward its probabilities. With no row at
    all, that maximises the F1 which calibrated probabilities lead one to expect (Lipton et al. 2014).
    """
    found = []
    for chances, gold in zip(probabilities.T, targets.T, strict=True):
        trust, places = gold.sum() / (gold.sum() + PRIOR_ROWS), CANDIDATES.searchsorted(chances, "right")
        shrunk = trust * gold + (1 - trust) * chances
        given, right = (
            np.bincount(places, weights, len(CANDIDATES) + 1)[:0:-1].cumsum()[::-1] for weights in (None, shrunk)
        )
        f1 = gaussian_filter1d(2 * right / (given + shrunk.sum() + 1e-9), SMOOTHING, mode="nearest")
        best = CANDIDATES[f1 >= f1.max() - _TOLERANCE]
        found.append(float(best[np.abs(best - 0.5).argmin()]))
    return found
