"""The order in which a batch's nodes are computed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from semcomp.native.jit import jit
from semcomp.structure.trees import Forest, Indices


@dataclass(frozen=True, eq=False)
class Schedule:
    """A batch's states laid out in slots, level after level.

    Level 0 has a slot for each distinct word, which all its leaves share. Any other node is one level above its
    higher child, so the nodes of a level can be computed together. The structures may be split into parts, one for
    each thread or GPU program; above level 0, each part then has levels of its own, and needs no other part.

    slots:    [nodes] the slot of each node of the forest
    children: [slots above level 0, 2] the slots of the left and right child
    families: [slots above level 0, 3] the forest's node, and its left and right child
    levels:   [levels + 1] the first slot of each level, and then the number of slots
    parts:    [parts + 1, 2] the first level and the first node of each part, and then the numbers of both
    """

    slots: Indices
    children: Indices
    families: Indices
    levels: Indices
    parts: Indices

    @classmethod
    def of(cls, forest: Forest, leaf_words: Indices, words: int, parts: int = 1) -> Schedule:
        """`leaf_words` gives each leaf's index among the `words` distinct words."""
        return cls(*_by_level(forest.left, forest.right, forest.offsets, leaf_words, words, parts))

    def part(self, index: int) -> tuple[Indices, slice]:
        """The bounds of a part's levels, as slots, and its nodes."""
        (level, node), (next_level, next_node) = self.parts[index : index + 2].tolist()
        return self.levels[level : next_level + 1], slice(node, next_node)


@jit(nogil=True)
def _partition(offsets: Indices, nodes: int, count: int) -> Indices:
    """The first node of each part: the start of a structure, as near as can be to an equal share."""
    parts, tree = np.zeros((count + 1, 2), np.int64), 0
    for part in range(1, count):
        while tree + 1 < len(offsets) and (offsets[tree] + offsets[tree + 1]) * count < 2 * nodes * part:
            tree += 1
        parts[part, 1] = min(max(offsets[tree], parts[part - 1, 1]), nodes)
    parts[count, 1] = nodes
    return parts


@jit(nogil=True)
def _by_level(
    left: Indices, right: Indices, offsets: Indices, leaf_words: Indices, words: int, count: int
) -> tuple[Indices, Indices, Indices, Indices, Indices]:
    if len(left) != len(right):
        raise ValueError("A structure must have as many left children as right ones.")
    parts = _partition(offsets, len(left), count)
    level = np.zeros(len(left), np.int64)
    levels = np.zeros(len(left) + 2, np.int64)
    top = leaves = 0
    for part in range(count):
        floor, first = top, parts[part, 1]
        parts[part, 0] = floor + 1
        for node in range(first, parts[part + 1, 1]):
            if left[node] < 0:
                leaves += 1
                continue
            if not (first <= left[node] < node and first <= right[node] < node):
                raise ValueError("A node must come after both of its children, in the same structure.")
            level[node] = 1 + max(floor, level[left[node]], level[right[node]])
            levels[level[node] + 1] += 1
            top = max(top, level[node])
    parts[count, 0] = top + 1
    if leaves != len(leaf_words):
        raise ValueError("A structure must have one leaf for each token.")
    levels[1] = words
    for below in range(top + 1):
        levels[below + 1] += levels[below]

    free = levels.copy()
    slots = np.empty(len(left), np.int64)
    children, families = np.empty((len(left) - leaves, 2), np.int64), np.empty((len(left) - leaves, 3), np.int64)
    leaf = 0
    for node in range(len(left)):
        if left[node] < 0:
            if not 0 <= leaf_words[leaf] < words:
                raise ValueError("A leaf's word is out of range.")
            slots[node] = leaf_words[leaf]
            leaf += 1
        else:
            slots[node] = free[level[node]]
            free[level[node]] += 1
            row = slots[node] - words
            children[row, 0], children[row, 1] = slots[left[node]], slots[right[node]]
            families[row, 0], families[row, 1], families[row, 2] = node, left[node], right[node]
    return slots, children, families, levels[: top + 2], parts
