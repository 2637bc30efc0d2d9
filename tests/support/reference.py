"""The plain path, one node at a time, to which every faster path is held."""

import torch
from torch import Tensor

from semcomp.engine.cell import Cell
from semcomp.structure.trees import Forest, Indices


def run_reference(cell: Cell, words: Tensor, leaf_words: Indices, forest: Forest) -> Tensor:
    rows = iter(leaf_words.tolist())
    states: list[Tensor] = []
    for left, right in zip(forest.left.tolist(), forest.right.tolist(), strict=True):
        states.append(cell.leaf(words[next(rows)][None]) if left < 0 else cell.compose(states[left], states[right]))
    return torch.cat(states)[:, : cell.size]
