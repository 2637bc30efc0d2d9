"""The vectors of the labels' names: whether labelled rows bear them out, and a layer from them alone."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from semcomp.linear.layers import Floats, Layer, product
from semcomp.linear.objectives import Objective

ENOUGH_ROWS, ENOUGH_EACH = 20, 3
"""To judge the names together, and to judge one by its label's rows."""
UNLABELLED_EACH = 5
"""With fewer unlabelled rows a label, they say too little of where the rows lie."""
ROUNDS, ASSIGNING, ANCHOR = 5, 40.0, 0.5
"""Of soft k-means: its rounds, its factor from a cosine to a score, and a name's weight beside its cluster's 1."""
SHARPNESS = 15.0


def _directions(columns: Floats) -> Floats:
    return columns / np.linalg.norm(columns, axis=0).clip(1e-12)


def borne_out(names: Floats, named: Floats, vectors: Floats, targets: Floats) -> NDArray[np.bool_]:
    """Which names to learn from. `named` has their labels, as `targets` has those of the rows' `vectors`.

    A name's rank is the share of the other labels whose centroids are nearer to it than its label's: 0.5 by chance.
    All are dropped unless the mean is under 0.25, and any one that is no better than chance. That of a label with no
    rows is kept, for it is all there is.
    """
    labels, counts = named.argmax(axis=1), targets.sum(axis=0)
    if len(vectors) < ENOUGH_ROWS or (seen := counts > 0).sum() < 2 or not seen[labels].any():
        return np.ones(len(names), bool)
    cosines = product(names - names.mean(axis=0), _directions(product((vectors - vectors.mean(axis=0)).T, targets)))
    ranks = ((cosines >= (cosines * named).sum(axis=1)[:, None])[:, seen].sum(axis=1) - 1) / (seen.sum() - 1)
    likely = (ranks < 0.5) | (counts[labels] < ENOUGH_EACH)
    return ~seen[labels] | (likely & (ranks[seen[labels]].mean() < 0.25))


def prototype_layer(names: Floats, named: Floats, unlabelled: Floats, objective: Objective) -> Layer:
    """The cosine with each label's names. Enough `unlabelled` rows move each toward those that are nearest to it."""
    outputs = named.shape[1]
    prototypes, prior = _directions(product(names.T, named)), objective.link(np.full(outputs, 1 / outputs, np.float32))
    if len(unlabelled) < UNLABELLED_EACH * outputs:
        return Layer(SHARPNESS * prototypes, prior)
    centred = unlabelled - (mean := unlabelled.mean(axis=0))
    prototypes = anchors = _directions(prototypes - prototypes.mean(axis=1, keepdims=True))
    for _ in range(ROUNDS):
        shares = softmax(ASSIGNING * product(centred, prototypes), axis=1)
        prototypes = _directions(ANCHOR * anchors + _directions(product(centred.T, shares)))
    return Layer(SHARPNESS * prototypes, prior - SHARPNESS * mean @ prototypes)
