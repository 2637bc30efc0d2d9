"""Holding a path of the engine to the node-by-node reference, in values and gradients."""

import random
from functools import partial

import numpy as np
import torch

from semcomp.engine.reference import run_reference
from semcomp.engine.tree_lstm import TreeLSTMCell
from semcomp.models.recursive.rntn import RNTNCell
from semcomp.models.recursive.rvnn import RvNNCell
from semcomp.models.recursive.s_lstm import SLSTMCell
from semcomp.structure.trees import Forest, Tree, balanced
from support.samples import chain, random_tree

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
