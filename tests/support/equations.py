"""Running an encoder on a few sentences, to hold it to its equations in NumPy."""

import random

import numpy as np
import torch

from semcomp.registry import ENCODERS
from semcomp.sentences import Sentences
from semcomp.structure.trees import Forest
from support.random_trees import random_tree

WIDTH = 5
TEXTS = [list("abcabdebfgahc"), ["c"], list("dab"), list("ba")]
TREES = [random_tree(len(text), random.Random(1)) for text in TEXTS]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def relu(x):
    return np.maximum(x, 0)


def softmax(x):
    return np.exp(x) / np.exp(x).sum()


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-5)


class Weights(dict):
    """A module's weights in float64. Calling it applies one of its linear layers."""

    def __init__(self, module):
        super().__init__({name: weight.double().numpy() for name, weight in module.state_dict().items()})

    def __call__(self, layer, *inputs):
        return self[f"{layer}.weight"] @ np.concatenate(inputs) + self.get(f"{layer}.bias", 0)


def shaken(module):
    """With weights so far from their start that every term of an equation counts."""
    with torch.no_grad():
        for weight in module.parameters():
            weight.add_(0.3 * torch.randn_like(weight))
    return module


def build(part, texts=TEXTS, trees=TREES):
    """An encoder, a vector for each distinct word, and the sentences. A letter's rank is its place in the alphabet."""
    torch.manual_seed(0)
    plain = Sentences.of(texts)
    ranks = np.array([ord(word) - 96 for word in plain.words])
    sentences = Sentences(plain.words, plain.tokens, plain.offsets, trees and Forest.of(trees), ranks)
    return shaken(ENCODERS.build(part, WIDTH)).eval(), torch.randn(len(plain.words), WIDTH), sentences


def encode(part):
    """The encoder's output, its weights, and each text's word vectors."""
    encoder, words, sentences = build(part)
    inputs = np.split(words.double().numpy()[sentences.tokens], sentences.offsets[1:-1])
    with torch.no_grad():
        return encoder(words, sentences), Weights(encoder), inputs


def recurse(tree, leaves, compose):
    """Every node's state, by recursion from the root."""
    leaves, states = iter(leaves), []

    def visit(node):
        state = next(leaves) if tree.left[node] < 0 else compose(visit(tree.left[node]), visit(tree.right[node]))
        states.append(state)
        return state

    visit(len(tree.left) - 1)
    return states


def lstm_step(w, name, x, h, c, suffix=""):
    """With the names and the order of gates that PyTorch's LSTM has."""
    gates = w[f"{name}.weight_ih{suffix}"] @ x + w[f"{name}.weight_hh{suffix}"] @ h
    i, f, u, o = np.split(gates + w[f"{name}.bias_ih{suffix}"] + w[f"{name}.bias_hh{suffix}"], 4)
    c = sigmoid(f) * c + sigmoid(i) * np.tanh(u)
    return sigmoid(o) * np.tanh(c), c


def lstm(w, name, xs, suffix="_l0"):
    h = c = np.zeros(w[f"{name}.weight_hh{suffix}"].shape[1])
    states = []
    for x in xs:
        h, c = lstm_step(w, name, x, h, c, suffix)
        states.append(h)
    return np.array(states)


def bilstm(w, name, xs):
    return np.hstack([lstm(w, name, xs), lstm(w, name, xs[::-1], "_l0_reverse")[::-1]])


def tree_lstm_leaf(w, x, cell="cell"):
    i, o, u = np.split(w(f"{cell}.from_word", x), 3)
    c = sigmoid(i) * np.tanh(u)
    return sigmoid(o) * np.tanh(c), c


def tree_lstm_parent(w, left, right, context=0, cell="cell"):
    i, o, u, f_l, f_r = np.split(w(f"{cell}.from_children", left[0], right[0]) + context, 5)
    c = sigmoid(i) * np.tanh(u) + sigmoid(f_l) * left[1] + sigmoid(f_r) * right[1]
    return sigmoid(o) * np.tanh(c), c


def s_lstm_parent(w, left, right):
    (h_l, c_l), (h_r, c_r) = left, right
    i, o, u, f_l, f_r = np.split(w("cell.from_children", h_l, h_r), 5)
    p_i, p_l, p_r = np.split(w("cell.from_memories", c_l, c_r), 3)
    c = sigmoid(f_l + p_l) * c_l + sigmoid(f_r + p_r) * c_r + sigmoid(i + p_i) * np.tanh(u)
    return sigmoid(o + w("cell.from_memory", c)) * np.tanh(c), c
