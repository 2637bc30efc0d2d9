"""The autoencoders against their equations, node by node."""

import math

import numpy as np
import pytest
import torch

from semcomp.structure.trees import Tree
from support.equations import TREES, assert_close, build, encode, recurse


def unit(x):
    return x / np.linalg.norm(x)


def error(a, b):
    return np.sum((a - b) ** 2) / 2


def test_the_plain_autoencoder():
    encoded, w, inputs = encode({"name": "autoencoder", "size": 4, "slots": 3})
    for vector, found, xs in zip(encoded.vectors, encoded.errors().detach(), inputs, strict=True):
        slots = [unit(sum(map(unit, xs[i * len(xs) // 3 : math.ceil((i + 1) * len(xs) / 3)]))) for i in range(3)]
        assert_close(vector, v := np.tanh(w("squeeze", *slots)))
        assert_close(found, error(w("rebuild", v), np.concatenate(slots)) / 3)


def compose(w, a, b):
    return unit(np.tanh(w("cell.join", a, b)))


def parts(w, p):
    return np.split(np.tanh(w("cell.part", p)), 2)


def greedy_tree(w, xs):
    def cost(pair):
        (a, n_a, _), (b, n_b, _) = pair
        rebuilt = parts(w, compose(w, a, b))
        return round((n_a * error(rebuilt[0], a) + n_b * error(rebuilt[1], b)) / (n_a + n_b), 9)

    phrases, tree = [(unit(x), 1, ()) for x in xs], Tree([], [])
    while len(phrases) > 1:
        at = min(range(len(phrases) - 1), key=lambda i: cost(phrases[i : i + 2]))
        (a, n_a, left), (b, n_b, right) = phrases[at : at + 2]
        phrases[at : at + 2] = [(compose(w, a, b), n_a + n_b, (left, right))]

    def write(node):
        left, right = map(write, node) if node else (-1, -1)
        tree.left.append(left)
        tree.right.append(right)
        return len(tree.left) - 1

    write(phrases[0][2])
    return tree


def sentence_error(w, tree, states, unfolding):
    def below(node, vector):
        for child, rebuilt in zip((tree.left[node], tree.right[node]), parts(w, vector), strict=True):
            if unfolding and tree.left[child] >= 0:
                yield from below(child, unit(rebuilt))
            else:
                yield error(rebuilt, states[child])

    return np.mean([np.mean([*below(n, states[n])]) for n in range(len(states)) if tree.left[n] >= 0] or 0)


@pytest.mark.parametrize("unfolding", [False, True])
@pytest.mark.parametrize("name", ["recursive-autoencoder", "greedy-autoencoder"])
def test_a_recursive_autoencoder(name, unfolding):
    encoded, w, inputs = encode({"name": name, "unfolding": unfolding})
    trees = [greedy_tree(w, xs) for xs in inputs] if name.startswith("greedy") else TREES
    states = [recurse(t, map(unit, xs), lambda a, b: compose(w, a, b)) for t, xs in zip(trees, inputs, strict=True)]
    assert [encoded.forest[index] for index in range(len(trees))] == trees
    assert_close(encoded.nodes, np.vstack(states))
    errors = [sentence_error(w, *own, unfolding) for own in zip(trees, states, strict=True)]
    assert_close(encoded.errors().detach(), errors)


@pytest.mark.parametrize("name", ["autoencoder", "recursive-autoencoder", "greedy-autoencoder"])
def test_shrinking_the_words_gains_nothing_and_learned_words_stay_apart(name):
    encoder, words, sentences = build(name)
    first = encoder(words, sentences).errors().sum().item()
    assert encoder(words / 50, sentences).errors().sum().item() == pytest.approx(first, rel=1e-3)
    optimizer = torch.optim.Adam([words.requires_grad_(), *encoder.parameters()], 0.02)
    for _ in range(60):
        optimizer.zero_grad()
        (loss := encoder(words, sentences).errors().sum()).backward()
        optimizer.step()
    assert loss < first / 2 and torch.pdist(words / words.norm(dim=1, keepdim=True)).mean() > 0.7
