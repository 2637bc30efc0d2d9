"""The path through a tree between two runs of its words."""

from typing import NamedTuple

import numpy as np

from semcomp.structure.trees import Forest, Indices, ranges


class Paths(NamedTuple):
    """For each tree, the lowest node over both runs, and the `steps` down from it to the lowest over each."""

    tops: Indices
    steps: Indices


def paths_between(forest: Forest, runs: Indices) -> Paths:
    """`runs` is [trees, 2, 2]: each one's start and stop among the batch's tokens."""
    starts, stops = (ends[:, None] for ends in forest.spans)
    by_node = np.repeat(runs, np.diff(forest.offsets), axis=0)
    over = (starts <= by_node[..., 0]) & (by_node[..., 1] <= stops)
    both = over[:, 0] & over[:, 1]
    shared = np.flatnonzero(both)
    steps = np.add.reduceat((over & ~both[:, None]).astype(np.int64), forest.offsets[:-1])
    return Paths(shared[shared.searchsorted(forest.offsets[:-1])], steps)


def subtrees(forest: Forest, tops: Indices) -> Forest:
    """What lies under one node of each tree."""
    starts, stops = (ends[tops] for ends in forest.spans)
    kept = np.zeros(len(forest.left), bool)
    kept[ranges(tops + 2 - 2 * (stops - starts), tops + 1)] = True
    return forest.only(kept, forest.left < 0)
