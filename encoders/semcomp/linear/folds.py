"""Held-out rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from semcomp.errors import UserError
from semcomp.linear.layers import Floats
from semcomp.structure.trees import Indices


class Fold(NamedTuple):
    train: Indices
    held: Indices


class HeldOut(NamedTuple):
    """Scores for some rows, each from a model that had not learned from it."""

    rows: Indices
    scores: Floats


def held_rows(folds: Sequence[Fold]) -> Indices:
    return np.concatenate([fold.held for fold in folds])


def folds_of(rows: Indices, groups: np.ndarray, targets: Floats, count: int) -> list[Fold]:
    """Stratified, and the rows of a group stay together. `groups` and `targets` are those of `rows`."""
    _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
    if len(firsts) < 2:
        raise UserError("The labelled rows all have one text; give examples of two or more.")
    strata = targets[firsts].argmax(axis=1) if targets.shape[1] > 1 else targets[firsts, 0]
    places = (np.argsort(np.argsort(strata, kind="stable")) % count)[members]
    return [Fold(rows[places != place], rows[places == place]) for place in range(min(count, len(firsts)))]
