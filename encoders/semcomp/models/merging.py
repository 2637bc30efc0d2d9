"""Trees that are found by joining the best pair of neighbours, again and again."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from semcomp.sentences import Sentences
from semcomp.structure.trees import Forest, Indices, Tree

Weigh = Callable[[Tensor, Indices, Indices, Indices], tuple[Tensor, np.ndarray]]
"""From [pairs, 2, width] neighbours, and the start, split and stop of each among the tokens: parents and costs."""


def tree_of(turns: list[int]) -> Tree:
    """The tree in which the gap before each word but the first closed at its turn."""
    tree, roots, gaps = Tree([], []), list[int](), list[int]()
    for turn in [*turns, len(turns)]:
        children = (-1, -1)
        while True:
            roots.append(len(tree.left))
            tree.left.append(children[0])
            tree.right.append(children[1])
            if not gaps or gaps[-1] > turn:
                break
            children = roots[-2], roots[-1]
            del roots[-2:], gaps[-1]
        gaps.append(turn)
    return tree


def merge_greedily(states: Tensor, sentences: Sentences, weigh: Weigh) -> Forest:
    """`states` has a row for each token, and is overwritten. After a join, only the costs beside it are weighed again.

    Costs are rounded and the leftmost wins a tie, so in float64 a tree does not depend on its batch.
    """
    lengths, firsts, ends = sentences.lengths, sentences.offsets[:-1], sentences.offsets[1:]
    # A phrase is known by its first token.
    places, owners = np.arange(len(states)), sentences.owners
    parents, after, before, turns = states.clone(), places + 1, places - 1, np.zeros_like(places)
    costs = np.full((len(lengths), lengths.max()), np.inf)

    def offer(a: Indices) -> None:
        b = after[a := a[after[a] < ends[owners[a]]]]
        parents[a], pair_costs = weigh(torch.stack([states[a], states[b]], dim=1), a, b, after[b])
        costs[owners[a], a - firsts[owners[a]]] = pair_costs.round(9)

    offer(places)
    for turn in range(lengths.max() - 1):
        live = np.flatnonzero(lengths > turn + 1)
        b = after[a := firsts[live] + costs[live].argmin(axis=1)]
        states[a], after[a], turns[b] = parents[a], after[b], turn
        costs[live, a - firsts[live]] = costs[live, b - firsts[live]] = np.inf
        inside = after[a] < ends[live]
        before[after[a][inside]] = a[inside]
        offer(np.concatenate([a, before[a][a > firsts[live]]]))
    return Forest.of([tree_of(row[1:].tolist()) for row in np.split(turns, firsts[1:])])
