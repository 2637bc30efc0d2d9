"""The syntactically untied network, run over many trees of one sentence at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numba import int64, types
from numba.typed import Dict
from torch import Tensor, nn

from semcomp import engine
from semcomp.engine.transfer import to_device
from semcomp.native.jit import jit
from semcomp.sentences import Sentences
from semcomp.structure.trees import Forest, Indices, offsets_of

NOISE = 0.01
_KEY = types.UniTuple(int64, 3)


class Shapes(NamedTuple):
    """[trees, nodes] twice, in post-order: the number of each node's words, and the index of its category."""

    widths: np.ndarray
    kinds: np.ndarray

    def only(self, trees: Sequence[int]) -> "Shapes":
        return Shapes(self.widths[trees], self.kinds[trees])


@jit(nogil=True)
def _shared(widths: Indices, kinds: Indices, pairs: Indices) -> tuple[Indices, Indices]:
    """The DAG in which equal subtrees are one node: [3, nodes], their children and matrix; and each tree's nodes."""
    count, known = widths[0, -1], Dict.empty(_KEY, int64)
    dag, nodes = np.full((3, widths.size), -1), np.empty(widths.shape, np.int64)
    for tree in range(len(widths)):
        leaves = 0
        for node in range(widths.shape[1]):
            if widths[tree, node] == 1:
                nodes[tree, node], leaves = leaves, leaves + 1
                continue
            left, right = node - 2 * widths[tree, node - 1], node - 1
            key = nodes[tree, left], nodes[tree, right], pairs[kinds[tree, left], kinds[tree, right]]
            if key not in known:
                dag[:, count] = key
                known[key], count = count, count + 1
            nodes[tree, node] = known[key]
    return dag[:, :count], nodes


class UntiedCell(engine.Cell):
    """`pairs` has the index of the matrix for each left and right category."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.size, self.from_word = size, nn.Linear(width, size)
        self.make(np.zeros((1, 1), np.int64))

    def make(self, pairs: Indices) -> None:
        count, start = int(pairs.max()) + 1, torch.eye(self.size).repeat(1, 2) / 2
        noise = torch.empty(count, self.size, 2 * self.size + 1).uniform_(-NOISE, NOISE)
        self.pairs, self.matrices = pairs, nn.Parameter(nn.functional.pad(start, (0, 1)) + noise)
        self.scorers = nn.Parameter(torch.empty(count, self.size).uniform_(-NOISE, NOISE))

    def leaf(self, words: Tensor) -> Tensor:
        return self.from_word(words).tanh()

    def compose(self, left: Tensor, right: Tensor, matrix: Tensor) -> Tensor:  # type: ignore[override]
        children = torch.cat([left, right, left.new_ones(len(left), 1)], dim=1)
        return (self.matrices.index_select(0, matrix) * children[:, None]).sum(dim=2).tanh().to(left.dtype)

    def run(self, words: Tensor, sentences: Sentences, shapes: Sequence[Shapes]) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Each distinct node's vector and score; and for each sentence, [trees, nodes], its trees' nodes among them."""
        shared = [_shared(widths.astype(np.int64), kinds.astype(np.int64), self.pairs) for widths, kinds in shapes]
        dags, nodes = zip(*shared, strict=True)
        (left, right, matrices), sizes = np.concatenate(dags, axis=1), [dag.shape[1] for dag in dags]
        context = to_device(matrices.clip(0), words)
        vectors = engine.run(self, words, sentences.tokens, Forest.from_local(left, right, sizes), context)
        scores = (self.scorers.index_select(0, context) * vectors).sum(dim=1) * to_device(left >= 0, words)
        trees = [to_device(ids + start, words) for ids, start in zip(nodes, offsets_of(sizes), strict=False)]
        return vectors, scores, trees
