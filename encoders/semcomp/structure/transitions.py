"""Trees as shifts and reductions. A sentence of n words takes 2n − 1 steps, and step t makes node t of its tree."""

import numpy as np
from numpy.typing import NDArray

from semcomp.structure.trees import Forest, Indices, offsets_of

Flags = NDArray[np.bool_]


class Stacks:
    """The stacks and buffers of a batch. They hold the indices of nodes and tokens, never their states.

    Sentences are ranked longest first, so those that are unfinished are always the first `active`. Every array
    that a method takes or gives has an entry for each of those.
    """

    def __init__(self, lengths: Indices) -> None:
        self.offsets = offsets_of(2 * lengths - 1)
        self.left, self.right = np.full(self.offsets[-1], -1), np.full(self.offsets[-1], -1)
        self.sentences = order = np.argsort(-lengths, kind="stable")
        self.nodes, self._next, self._waiting = self.offsets[order], offsets_of(lengths)[order], lengths[order]
        # Two empty places lie under each stack.
        self._held = np.full(int(lengths.sum()) + 2 * len(lengths), -1)
        self._top = offsets_of(lengths + 2)[order] + 1

    @property
    def active(self) -> int:
        return len(self.sentences)

    @property
    def forest(self) -> Forest:
        return Forest(self.left, self.right, self.offsets)

    def view(self) -> tuple[Indices, Indices, Indices]:
        """The next token, the top node and the one under it; -1 where there is none."""
        return np.where(self._waiting > 0, self._next, -1), self._held[self._top], self._held[self._top - 1]

    def free(self) -> Flags:
        """Where both transitions are legal."""
        return (self._waiting > 0) & (self._held[self._top - 1] >= 0)

    def take(self, wanted: Flags) -> Flags:
        """Reduce where that is `wanted` and legal, or the only legal transition, and else shift. Says which it did."""
        reduce, top = np.where(self.free(), wanted, self._waiting == 0), self._top
        self.left[self.nodes[reduce]], self.right[self.nodes[reduce]] = (self._held[top[reduce] - i] for i in (1, 0))
        top = top + np.where(reduce, -1, 1)
        self._held[top] = self.nodes
        still = slice(int((self.nodes + 1 < self.offsets[self.sentences + 1]).sum()))
        self.sentences, self.nodes, self._top = self.sentences[still], self.nodes[still] + 1, top[still]
        self._next, self._waiting = (self._next + ~reduce)[still], (self._waiting - ~reduce)[still]
        return reduce
