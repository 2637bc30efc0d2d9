"""Binary trees as flat arrays.

Nodes are numbered children first. `left` and `right` hold each node's children, and -1 at a leaf. The k-th leaf is
the k-th token, and the last node is the root. Trees are kept in post-order, so two are equal when their arrays are.
The engine asks only that children come before their parents, so it also runs DAGs, whose nodes share children.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from semcomp.native.jit import jit

Indices = NDArray[np.int64]


def offsets_of(lengths: ArrayLike) -> Indices:
    """Where each of some back-to-back runs starts, and then where the last one ends."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


def ranges(starts: Indices, stops: Indices) -> Indices:
    """All of `range(start, stop)` for each pair, back to back."""
    offsets = offsets_of(stops - starts)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], stops - starts)


class Tree(NamedTuple):
    """One sentence's structure."""

    left: list[int]
    right: list[int]

    def spans(self) -> list[tuple[int, int]]:
        """Each node's first token, and the one after its last."""
        spans, stop = list[tuple[int, int]](), 0
        for left in self.left:
            stop += left < 0
            spans.append((stop - 1 if left < 0 else spans[left][0], stop))
        return spans


def balanced(leaves: int) -> Tree:
    """The tree that halves every span, with the odd word on the left."""
    tree = Tree([], [])
    pending = [leaves]
    while pending:
        size = pending.pop()
        if size > 1:
            pending += [-(size // 2), size // 2, size - size // 2]
            continue
        # A negative entry joins the last two subtrees, and holds the number of leaves in the right one.
        node = len(tree.left)
        tree.left.append(-1 if size == 1 else node + 2 * size)
        tree.right.append(-1 if size == 1 else node - 1)
    return tree


@lru_cache(maxsize=512)
def _balanced_sides(leaves: int) -> Indices:
    return np.array(balanced(leaves), np.int64)


@jit()
def _starts(left: Indices, stops: Indices) -> Indices:
    starts = stops - 1
    for node in range(len(left)):
        if left[node] >= 0:
            starts[node] = starts[left[node]]
    return starts


@jit()
def _renumber(left: Indices, right: Indices, sizes: Indices) -> Indices:
    """Number the children across all the structures, and give the offsets of those."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    for index in range(len(sizes)):
        start = offsets[index]
        offsets[index + 1] = stop = start + sizes[index]
        for node in range(start, min(stop, len(left), len(right)) if start >= 0 else start):
            left[node] = -1 if left[node] < 0 else left[node] + start
            right[node] = -1 if right[node] < 0 else right[node] + start
    if not offsets[-1] == len(left) == len(right):
        raise ValueError("The structures' sizes must add up to the number of nodes.")
    return offsets


@dataclass(frozen=True, eq=False)
class Forest:
    """A batch of structures, back to back, with nodes numbered across the batch."""

    left: Indices
    right: Indices
    offsets: Indices

    @classmethod
    def from_local(cls, left: ArrayLike, right: ArrayLike, sizes: ArrayLike) -> Forest:
        """From children numbered within each structure, as shards hold them."""
        lefts, rights = np.array(left, np.int64), np.array(right, np.int64)
        return cls(lefts, rights, _renumber(lefts, rights, np.array(sizes, np.int64)))

    @classmethod
    def of(cls, trees: Sequence[Tree]) -> Forest:
        left = np.fromiter(chain.from_iterable(tree.left for tree in trees), np.int64)
        right = np.fromiter(chain.from_iterable(tree.right for tree in trees), np.int64)
        return cls.from_local(left, right, [len(tree.left) for tree in trees])

    @classmethod
    def balanced(cls, lengths: Indices) -> Forest:
        left, right = np.concatenate([_balanced_sides(leaves) for leaves in lengths.tolist()], axis=1)
        return cls.from_local(left, right, 2 * lengths - 1)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> Tree:
        start, stop = self.offsets[index], self.offsets[index + 1]
        return Tree(*(np.maximum(side[start:stop] - start, -1).tolist() for side in (self.left, self.right)))

    @property
    def roots(self) -> Indices:
        return self.offsets[1:] - 1

    @cached_property
    def spans(self) -> tuple[Indices, Indices]:
        """For each node of post-order trees, its first token and the one after its last, counted across the batch."""
        stops = np.cumsum(self.left < 0, dtype=np.int64)
        return _starts(self.left, stops), stops

    def joined(self, groups: Sequence[int] | Indices) -> Forest:
        """One tree for each group of neighbours, joined from left to right; `groups` holds how many are in each."""
        if len(groups) == len(self):
            return self
        first = offsets_of(groups)
        follows = np.ones(len(self), bool)
        follows[first[:-1]] = False
        # Each tree that follows another in its group gains a node just after its root.
        added = offsets_of(follows)
        shift = np.repeat(added[:-1], np.diff(self.offsets))
        offsets = self.offsets + added
        left, right = (np.full(offsets[-1], -1) for _ in range(2))
        moved = np.arange(len(shift)) + shift
        left[moved] = np.where(self.left < 0, -1, self.left + shift)
        right[moved] = np.where(self.right < 0, -1, self.right + shift)
        joints = offsets[1:][follows] - 1
        left[joints], right[joints] = offsets[:-1][follows] - 1, joints - 1
        return Forest(left, right, offsets[first])

    def only(self, kept: NDArray[np.bool_], leaves: NDArray[np.bool_]) -> Forest:
        """The `kept` nodes in their order, where those among `leaves` have lost their children and no others have."""
        numbers = offsets_of(kept)
        left, right = (np.where(leaves, -1, numbers[side])[kept] for side in (self.left, self.right))
        return Forest(left, right, numbers[self.offsets])
