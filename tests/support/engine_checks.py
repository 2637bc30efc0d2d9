"""Holding a path of the engine to the node-by-node reference, in values and gradients."""

import random
from functools import partial

import numpy as np
import torch
from torch.nn.functional import pad

from semcomp import engine
from semcomp.engine.tree_lstm import TreeLSTMCell
from semcomp.models.phrase_lexicon.dag_cell import DAGCell
from semcomp.models.recursive.rntn import RNTNCell
from semcomp.models.recursive.rvnn import RvNNCell
from semcomp.models.recursive.s_lstm import SLSTMCell
from semcomp.structure.dags import with_shortcuts
from semcomp.structure.trees import Forest, Tree, balanced, offsets_of
from support.random_trees import chain, random_tree
from support.reference import run_reference

TOLERANCE = {"float32": 2e-5, "bfloat16": 2e-2}
"""The largest error in a tensor, as a share of its largest number."""

FUSED_CELLS = {"rvnn": RvNNCell, "rntn": partial(RNTNCell, tensor_scale=10), "s-lstm": SLSTMCell}
"""Beside the Tree-LSTM's."""

DAG = Tree([-1, -1, -1, 0, 1, 3, 5], [-1, -1, -1, 1, 2, 4, 5])
ODD = {
    "a leaf": [balanced(1)],
    "leaves": [balanced(1)] * 3,
    "a deep chain": [chain(1500), balanced(2)],
    "a DAG": [DAG, balanced(3), DAG],
    "wide levels": [balanced(700), random_tree(30, random.Random(0))],
}


def mixed(cell, words, *structure):
    with torch.autocast(words.device.type, torch.bfloat16):
        return engine.run(cell, words, *structure)


def results(path, forest, kind=TreeLSTMCell, width=6, size=5, device="cpu", dtype=torch.float32):
    """Every node's vector, and the gradients of the words and the weights."""
    torch.manual_seed(0)
    leaves = int((forest.left < 0).sum())
    cell, words = kind(width, size), torch.randn(leaves // 2 + 2, width)
    pull, leaf_words = torch.randn(len(forest.left), size), np.random.default_rng(0).integers(1, len(words), leaves)
    nodes = path(cell.to(device, dtype), words := words.to(device, dtype).requires_grad_(), leaf_words, forest)
    gradients = torch.autograd.grad(nodes, [words, *cell.parameters()], pull.to(nodes), materialize_grads=True)
    return [tensor.detach().cpu().double() for tensor in (nodes, *gradients)]


def check(path, trees, precision="float32", device="cpu", **shape):
    """Returns the largest error, which must be within the precision's tolerance of the reference in float64."""
    forest, errors = Forest.of(trees), []
    expected = results(run_reference, forest, dtype=torch.float64, **shape)
    for found, wanted in zip(results(path, forest, device=device, **shape), expected, strict=True):
        assert found.shape == wanted.shape
        errors.append(float((found - wanted).abs().max() / (wanted.abs().max() + 1e-30)))
    assert np.max(errors) <= TOLERANCE[precision], errors
    return max(errors)


def check_dags(path, lengths, size=5, device="cpu"):
    """The DAG-LSTM's cell, on chains over which half of the short runs have a path of their own."""
    chance, found = np.random.default_rng(0), []
    steps, shortcuts = chance.integers(1, 9, sum(lengths)), chance.integers(-8, 9, (sum(lengths), 3))
    paths = with_shortcuts(offsets_of(lengths), steps, np.where(shortcuts > 0, shortcuts, -1), 0)
    for run, where in ((run_reference, ("cpu", torch.float64)), (path, (device, torch.float32))):
        torch.manual_seed(0)
        cell, pull = DAGCell(7, size).to(*where), torch.randn(len(paths.states), size).to(*where)
        inputs = pad(pad(torch.randn(8, 6), (0, 1), value=1), (0, 0, 1, 0)).to(*where)
        states = run(cell, inputs, paths.leaves, paths.forest)[paths.states]
        found.append(
            [one.detach().cpu().double() for one in (states, *torch.autograd.grad(states, cell.parameters(), pull))]
        )
    for wanted, own in zip(*found, strict=True):
        assert (own - wanted).abs().max() <= TOLERANCE["float32"] * wanted.abs().max()
