"""Runs a cell over a batch of trees or DAGs."""

from torch import Tensor

from semcomp.engine.cell import Cell
from semcomp.engine.levels import run_levels
from semcomp.structure.trees import Forest, Indices

__all__ = ["Cell", "run"]


def run(cell: Cell, words: Tensor, leaf_words: Indices, forest: Forest) -> Tensor:
    """The vector of every node, [nodes, cell.size], by the fastest path that the cell has.

    words:      [distinct words, width] the input vectors
    leaf_words: [leaves] the row of `words` for each leaf
    """
    return run_levels(cell, words, leaf_words, forest)
