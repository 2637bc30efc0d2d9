"""Each encoder against its equations, written again in NumPy."""

import random

import numpy as np
import pytest
import torch

from semcomp.registry import ENCODERS
from semcomp.sentences import Sentences
from semcomp.structure.trees import Forest
from support.samples import random_tree

TEXTS = [list("abcabdeb"), ["c"], list("dab")]
TREES = [random_tree(len(text), random.Random(1)) for text in TEXTS]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def encode(part):
    """The encoder's output, its weights, and each text's word vectors."""
    torch.manual_seed(0)
    encoder, sentences = ENCODERS.build(part, 5).eval(), Sentences.of(TEXTS, Forest.of(TREES))
    words = torch.randn(len(sentences.words), 5)
    inputs = [np.array([words[sentences.words.index(token)].tolist() for token in text]) for text in TEXTS]
    with torch.no_grad():
        return encoder(words, sentences), {k: v.double().numpy() for k, v in encoder.state_dict().items()}, inputs


def test_average():
    encoded, _, inputs = encode("average")
    np.testing.assert_allclose(encoded.vectors, [x.mean(axis=0) for x in inputs], atol=1e-6)


@pytest.mark.parametrize("pooling", ["last", "mean", "max"])
def test_bilstm(pooling):
    encoded, weights, inputs = encode({"name": "bilstm", "size": 4, "pooling": pooling})

    def read(xs, side):
        w, u, b1, b2 = (weights[f"lstm.{name}_l0{side}"] for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"))
        h = c = np.zeros(4)
        for x in xs:
            i, f, g, o = np.split(w @ x + u @ h + b1 + b2, 4)
            c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
            h = sigmoid(o) * np.tanh(c)
            yield h

    for vector, xs in zip(encoded.vectors, inputs, strict=True):
        states = np.hstack([list(read(xs, "")), list(read(xs[::-1], "_reverse"))])
        np.testing.assert_allclose(
            vector, {"last": states[-1], "mean": states.mean(0), "max": states.max(0)}[pooling], atol=1e-6
        )


def test_tree_lstm():
    encoded, weights, inputs = encode({"name": "tree-lstm", "size": 4})
    expected = []

    def visit(tree, node, xs):
        if tree.left[node] < 0:
            i, o, u = np.split(weights["cell.from_word.weight"] @ next(xs) + weights["cell.from_word.bias"], 3)
            c = sigmoid(i) * np.tanh(u)
        else:
            (h_l, c_l), (h_r, c_r) = visit(tree, tree.left[node], xs), visit(tree, tree.right[node], xs)
            gates = weights["cell.from_children.weight"] @ np.r_[h_l, h_r] + weights["cell.from_children.bias"]
            i, o, u, f_l, f_r = np.split(gates, 5)
            c = sigmoid(i) * np.tanh(u) + sigmoid(f_l) * c_l + sigmoid(f_r) * c_r
        expected.append(sigmoid(o) * np.tanh(c))
        return expected[-1], c

    roots = [visit(tree, len(tree.left) - 1, iter(xs))[0] for tree, xs in zip(TREES, inputs, strict=True)]
    np.testing.assert_allclose(encoded.nodes, expected, atol=1e-6)
    np.testing.assert_allclose(encoded.vectors, roots, atol=1e-6)
