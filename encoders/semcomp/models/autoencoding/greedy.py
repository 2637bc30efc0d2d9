"""The recursive autoencoder that finds its own trees."""

from copy import deepcopy

import numpy as np
import torch
from torch import Tensor

from semcomp.models.autoencoding.guard import error
from semcomp.models.autoencoding.recursive import RecursiveAutoencoder
from semcomp.models.encoder import beside
from semcomp.sentences import Sentences
from semcomp.structure.trees import Forest, Indices, Tree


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


class GreedyAutoencoder(RecursiveAutoencoder):
    """Socher et al. (2011, at EMNLP). The two neighbours whose parent rebuilds them best are joined, until one is left.

        cost = (n_a ½ ‖a' − a‖² + n_b ½ ‖b' − b‖²) / (n_a + n_b), where n counts a child's words

    Costs are in float64 and rounded, and the leftmost wins a tie, so that a tree does not depend on its batch.
    """

    needs_trees, builds_trees = False, True

    @torch.no_grad()
    def trees(self, words: Tensor, sentences: Sentences) -> Forest:
        """A phrase is known by its first token. After a join, only the costs beside it are computed again."""
        cell, lengths, firsts = deepcopy(self.cell).double(), sentences.lengths, sentences.offsets[:-1]
        states = cell.leaf(words.double())[beside(sentences.tokens, words)]
        places, owners, ends = np.arange(len(states)), sentences.owners, sentences.offsets[1:]
        parents, after, before, turns = states.clone(), places + 1, places - 1, np.zeros_like(places)
        costs = np.full((len(lengths), lengths.max()), np.inf)

        def weigh(a: Indices) -> None:
            b = after[a := a[after[a] < ends[owners[a]]]]
            pairs = torch.stack([states[a], states[b]], dim=1)
            parents[a] = cell.compose(*pairs.unbind(1))
            errors = error(cell.children_of(parents[a]).view_as(pairs), pairs).cpu().numpy()
            mixed = (errors[:, 0] * (b - a) + errors[:, 1] * (after[b] - b)) / (after[b] - a)
            costs[owners[a], a - firsts[owners[a]]] = mixed.round(9)

        weigh(places)
        for turn in range(lengths.max() - 1):
            live = np.flatnonzero(lengths > turn + 1)
            b = after[a := firsts[live] + costs[live].argmin(axis=1)]
            states[a], after[a], turns[b] = parents[a], after[b], turn
            costs[live, a - firsts[live]] = costs[live, b - firsts[live]] = np.inf
            inside = after[a] < ends[live]
            before[after[a][inside]] = a[inside]
            weigh(np.concatenate([a, before[a][a > firsts[live]]]))
        return Forest.of([tree_of(own[1:].tolist()) for own in np.split(turns, firsts[1:])])
