"""Every path of the engine against the node-by-node reference, in values and gradients."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from semcomp import engine
from semcomp.engine.levels import run_levels
from semcomp.engine.reference import run_reference
from semcomp.engine.tree_lstm import TreeLSTMCell
from semcomp.structure.schedule import Schedule
from semcomp.structure.trees import Forest, Tree, balanced
from support.samples import chain, random_tree


class PlainCell(engine.Cell):
    def __init__(self, width, size):
        super().__init__()
        self.size, self.first, self.join = size, nn.Linear(width, size), nn.Linear(2 * size, size)

    def leaf(self, words):
        return self.first(words)

    def compose(self, left, right):
        return self.join(torch.cat([left, right], dim=1)).tanh()


def results(path, kind, forest, width=6, size=5):
    torch.manual_seed(0)
    cell, words = kind(width, size), torch.randn(7, width, requires_grad=True)
    leaf_words = np.random.default_rng(0).integers(0, 6, (forest.left < 0).sum())
    nodes = path(cell, words, leaf_words, forest)
    return nodes, torch.autograd.grad(
        nodes, [words, *cell.parameters()], torch.randn(nodes.shape), materialize_grads=True
    )


def check(path, kind, forest):
    torch.testing.assert_close(results(path, kind, forest), results(run_reference, kind, forest), rtol=1e-4, atol=1e-4)


every_path = pytest.mark.parametrize(
    ("path", "kind"), [(engine.run, PlainCell), (run_levels, TreeLSTMCell), (engine.run, TreeLSTMCell)]
)


@every_path
@given(st.lists(st.integers(1, 12), min_size=1, max_size=6), st.randoms())
def test_random_trees(path, kind, sizes, chance):
    check(path, kind, Forest.of([random_tree(size, chance) for size in sizes]))


@every_path
@pytest.mark.parametrize(
    "trees",
    [
        [balanced(1)],
        [balanced(1)] * 3,
        [chain(1500), balanced(2)],
        [Tree([-1, -1, -1, 0, 1, 3], [-1, -1, -1, 1, 2, 4])],
    ],
    ids=["a leaf", "leaves", "a deep chain", "a DAG"],
)
def test_odd_structures(path, kind, trees):
    check(path, kind, Forest.of(trees))


def test_a_schedule_shares_words_and_sorts_nodes_by_height():
    schedule = Schedule.of(Forest.of([balanced(3), balanced(2)]), np.array([0, 1, 0, 1, 1]), 2)
    assert schedule.levels.tolist() == [0, 2, 4, 5]
    assert schedule.slots.tolist() == [0, 1, 2, 0, 4, 1, 1, 3]
    assert schedule.children.tolist() == [[0, 1], [1, 1], [2, 0]]


@pytest.mark.parametrize(
    ("tree", "words"), [(Tree([2, -1, -1], [1, -1, -1]), [0, 0]), (balanced(2), [0]), (balanced(2), [0, 9])]
)
def test_a_broken_structure_is_refused_before_any_kernel_reads_it(tree, words):
    with pytest.raises(ValueError, match=r"must|range"):
        engine.run(TreeLSTMCell(3, 2), torch.zeros(1, 3), np.array(words), Forest.of([tree]))
