"""The convolutions against their equations, a sentence at a time."""

import math

import numpy as np
import torch

from semcomp.models.convolutional.k_max import k_max
from support.equations import TREES, assert_close, encode, recurse, relu


def padded(rows, ends):
    return np.pad(rows, ((ends, ends), (0, 0)))


def test_cnn():
    encoded, w, inputs = encode({"name": "cnn", "size": 4, "windows": [1, 3]})

    def features(xs, index, m):
        filters, xs = np.hstack(np.split(w[f"filters.{index}.weight"], m)), padded(xs, m - 1)
        bias = np.split(w["bias"], 2)[index]
        return np.max([relu(filters @ xs[t : t + m].ravel() + bias) for t in range(len(xs) - m + 1)], axis=0)

    assert_close(encoded.vectors, [np.r_[features(xs, 0, 1), features(xs, 1, 3)] for xs in inputs])


def largest(row, k):
    kept = row[np.sort(np.argsort(-row, kind="stable")[:k])]
    return np.pad(kept, (0, k - len(kept)))


def test_dcnn():
    encoded, w, inputs = encode({"name": "dcnn", "rows": 8, "windows": [2, 3], "maps": [2, 3], "top": 3})

    def layer(below, number, k):
        """[maps, rows, positions] in and out."""
        filters = w[f"layers.{number}.filters"]
        bias, maps = w[f"layers.{number}.bias"].reshape(len(filters), -1), []
        for out in range(filters.shape[-1]):
            rows = [
                sum(np.convolve(own[row], filters[row // 2, ::-1, row % 2, i, out]) for i, own in enumerate(below))
                for row in range(below.shape[1])
            ]
            folded = np.add(rows[::2], rows[1::2])
            maps.append(np.tanh([largest(row, k) for row in folded] + bias[:, out, None]))
        return np.array(maps)

    for vector, xs in zip(encoded.vectors, inputs, strict=True):
        maps = np.array([w("from_word", x) for x in xs]).T[None]
        for number in (1, 2):
            maps = layer(maps, number - 1, max(3, math.ceil(len(xs) * (2 - number) / 2)))
        assert_close(vector, maps.T.ravel())


def test_k_max_keeps_the_earlier_of_equal_values():
    values = torch.tensor([1.0, 2, 1, 1, 0, 7], requires_grad=True)
    (kept := k_max(values[:, None], np.array([5, 1]), np.array([3, 2]))).sum().backward()
    assert kept.ravel().tolist() == [1, 2, 1, 7, 0] and values.grad.tolist() == [1, 1, 1, 0, 0, 1]


def test_bytenet():
    encoded, w, inputs = encode({"name": "bytenet", "size": 8, "dilations": [1, 4], "repeats": 2})

    def g(name, x):
        return relu((x - x.mean()) / np.sqrt(x.var() + 1e-5) * w[f"{name}.weight"] + w[f"{name}.bias"])

    def states(xs):
        hs = [w("from_word", x) for x in xs]
        for number, r in enumerate([1, 4, 1, 4]):
            at = f"blocks.{number}"
            a = padded([g(f"{at}.norms.1", w(f"{at}.narrow", g(f"{at}.norms.0", h))) for h in hs], r)
            mixed = [w(f"{at}.dilated", a[t], a[t + r], a[t + 2 * r]) for t in range(len(hs))]
            hs = [h + w(f"{at}.widen", g(f"{at}.norms.2", own)) for h, own in zip(hs, mixed, strict=True)]
        return hs

    assert_close(encoded.tokens, np.vstack([states(xs) for xs in inputs]))
    assert_close(encoded.vectors, [np.max(states(xs), axis=0) for xs in inputs])


def test_tree_cnn():
    encoded, w, inputs = encode({"name": "tree-cnn", "size": 6, "nodes": 3})

    def compose(left, right):
        p = np.tanh(w("cell.from_children", left[0], right[0]))
        return p, relu(w("cell.on_family", p, left[0], right[0]))

    for vector, tree, xs in zip(encoded.vectors, TREES, inputs, strict=True):
        leaves = [(np.tanh(w("cell.from_word", x)), relu(w("cell.on_word", x))) for x in xs]
        assert_close(vector, np.max([y for _, y in recurse(tree, leaves, compose)], axis=0))
