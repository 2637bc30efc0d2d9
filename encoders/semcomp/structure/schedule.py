"""The order in which a batch's nodes are computed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit

from semcomp.structure.trees import Forest, Indices


@dataclass(frozen=True, eq=False)
class Schedule:
    """A batch's states laid out in slots, level after level.

    Level 0 has a slot for each distinct word, which all its leaves share. Any other node is one level above its
    higher child, so the nodes of a level can be computed together.

    slots:    [nodes] the slot of each node of the forest
    children: [slots above level 0, 2] the slots of the left and right child
    levels:   [levels + 1] the first slot of each level, and then the number of slots
    """

    slots: Indices
    children: Indices
    levels: Indices

    @classmethod
    def of(cls, forest: Forest, leaf_words: Indices, words: int) -> Schedule:
        """`leaf_words` gives each leaf's index among the `words` distinct words."""
        return cls(*_by_level(forest.left, forest.right, leaf_words, words))


@njit(cache=True, nogil=True)
def _by_level(left: Indices, right: Indices, leaf_words: Indices, words: int) -> tuple[Indices, Indices, Indices]:
    height = np.zeros(len(left), np.int64)
    levels = np.zeros(len(left) + 2, np.int64)
    top = leaves = 0
    for node in range(len(left)):
        if left[node] < 0:
            leaves += 1
            continue
        if left[node] >= node or not 0 <= right[node] < node:
            raise ValueError("A node must come after both of its children.")
        height[node] = 1 + max(height[left[node]], height[right[node]])
        levels[height[node] + 1] += 1
        top = max(top, height[node])
    if leaves != len(leaf_words):
        raise ValueError("A structure must have one leaf for each token.")
    levels[1] = words
    for level in range(top + 1):
        levels[level + 1] += levels[level]

    free = levels.copy()
    slots = np.empty(len(left), np.int64)
    children = np.empty((len(left) - leaves, 2), np.int64)
    leaf = 0
    for node in range(len(left)):
        if left[node] < 0:
            if not 0 <= leaf_words[leaf] < words:
                raise ValueError("A leaf's word is out of range.")
            slots[node] = leaf_words[leaf]
            leaf += 1
        else:
            slots[node] = free[height[node]]
            free[height[node]] += 1
            children[slots[node] - words, 0] = slots[left[node]]
            children[slots[node] - words, 1] = slots[right[node]]
    return slots, children, levels[: top + 2]
