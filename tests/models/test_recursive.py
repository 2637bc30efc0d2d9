"""The recursive encoders against their equations."""

from functools import partial

import numpy as np
import pytest

from semcomp.structure.trees import balanced
from support.equations import (
    TEXTS,
    TREES,
    assert_close,
    encode,
    recurse,
    s_lstm_parent,
    tree_lstm_leaf,
    tree_lstm_parent,
)


def check(encoded, leaves, compose, trees=TREES):
    """A state's first item is its node's vector."""
    states = [recurse(tree, own, compose) for tree, own in zip(trees, leaves, strict=True)]
    assert_close(encoded.nodes, [state[0] for own in states for state in own])
    assert_close(encoded.vectors, [own[-1][0] for own in states])


def tanh_leaves(w, inputs):
    return [[[np.tanh(w("cell.from_word", x))] for x in xs] for xs in inputs]


def lstm_leaves(w, inputs):
    return [[tree_lstm_leaf(w, x) for x in xs] for xs in inputs]


def test_rvnn():
    encoded, w, inputs = encode({"name": "rvnn", "size": 4})
    check(encoded, tanh_leaves(w, inputs), lambda a, b: [np.tanh(w("cell.from_children", *a, *b))])


def test_rntn():
    encoded, w, inputs = encode({"name": "rntn", "size": 4, "tensor_scale": 3})

    def compose(a, b):
        x = np.r_[*a, *b]
        return [np.tanh([x @ piece @ x for piece in w["cell.tensor"] * 3 / 8] + w("cell.from_children", x))]

    check(encoded, tanh_leaves(w, inputs), compose)


@pytest.mark.parametrize("rank", [None, 2])
def test_mv_rnn(rank):
    encoded, w, inputs = encode({"name": "mv-rnn", "size": 4, "rank": rank, "matrices": 3, "matrix_scale": 0.5})

    def leaf(word, x):
        rows = w["matrices.weight"]["abc".find(word) + 1].reshape(-1, 4)
        change = rows[:2].T @ rows[2:4] + np.diag(rows[4]) if rank else rows
        return np.tanh(w("cell.from_word", x)), np.eye(4) + 0.5 * change

    def compose(left, right):
        (a, big_a), (b, big_b) = left, right
        p = np.tanh(w("cell.from_children", big_b @ a, big_a @ b))
        return p, w["cell.from_matrices.weight"] @ np.vstack([big_a, big_b])

    check(encoded, [map(leaf, text, xs) for text, xs in zip(TEXTS, inputs, strict=True)], compose)


def test_tree_lstm():
    encoded, w, inputs = encode({"name": "tree-lstm", "size": 4})
    check(encoded, lstm_leaves(w, inputs), partial(tree_lstm_parent, w))


def test_s_lstm():
    encoded, w, inputs = encode({"name": "s-lstm", "size": 4})
    check(encoded, lstm_leaves(w, inputs), partial(s_lstm_parent, w))


@pytest.mark.parametrize(("peepholes", "parent"), [(False, tree_lstm_parent), (True, s_lstm_parent)])
def test_the_balanced_tree_lstm_sets_the_given_trees_aside(peepholes, parent):
    encoded, w, inputs = encode({"name": "balanced-tree-lstm", "size": 4, "peepholes": peepholes})
    trees = [balanced(len(text)) for text in TEXTS]
    assert trees != TREES
    check(encoded, lstm_leaves(w, inputs), partial(parent, w), trees)
