"""The models that attend between two sentences, against their equations for one pair at a time, with no padding."""

from functools import partial

import numpy as np
import pytest
import torch

from semcomp.models.attentive.attention import Layout
from semcomp.structure.trees import balanced
from support.equations import (
    TEXTS,
    TREES,
    assert_close,
    bilstm,
    encode,
    lstm,
    lstm_step,
    recurse,
    relu,
    s_lstm_parent,
    sigmoid,
    softmax,
    tree_lstm_leaf,
    tree_lstm_parent,
)

ZEROS = np.zeros(4)


def rows(layer, xs):
    return np.array([layer(x) for x in xs])


def aligned(scores, values):
    return rows(softmax, scores) @ values


def additive(w, name, keys, *query):
    return np.array([w(f"{name}.score", np.tanh(w(f"{name}.keys", y) + w(f"{name}.query", *query)))[0] for y in keys])


def cosines(a, b):
    return (b @ a.T) / np.outer(np.linalg.norm(b, axis=1), np.linalg.norm(a, axis=1))


def compared(own, other, enhanced=True):
    return np.concatenate([own, other, own - other, own * other] if enhanced else [own, other])


def pooled(states, how):
    return {"last": states[-1], "mean": np.mean(states, axis=0), "max": np.max(states, axis=0)}[how]


def inferred(w, name, own, other, enhanced=True):
    beside = aligned(own @ other.T, other)
    return rows(lambda x: relu(w(name, x)), np.hstack([own, beside, own - beside, own * beside][: 2 + 2 * enhanced]))


def esim(w, a, b, trees, at="", encoding="bilstm", composition="bilstm", enhanced=True, pooling="", sides="both"):
    def read(kind, name, xs):
        return bilstm(w, at + name, xs) if kind == "bilstm" else rows(lambda x: relu(w(name, x)), xs)

    a, b = read(encoding, "encode", a), read(encoding, "encode", b)
    u, v = (read(composition, "compose", inferred(w, f"{at}infer", *own, enhanced)) for own in ((a, b), (b, a)))
    u, v = (own.sum(axis=0) if pooling else np.r_[own.mean(axis=0), own.max(axis=0)] for own in (u, v))
    return u * (sides in ("both", "premise")), v * (sides in ("both", "hypothesis")), b @ a.T


def nodes_of(w, tree, xs, cell="cell", parent=None):
    states = recurse(tree, [tree_lstm_leaf(w, x, cell) for x in xs], parent or partial(tree_lstm_parent, w, cell=cell))
    return np.array([h for h, _ in states])


def tree_esim(w, a, b, trees, at=""):
    def side(tree, own, other):
        states = []
        for left, right, m in zip(*tree, inferred(w, f"{at}infer", own, other), strict=True):
            if left < 0:
                states.append(tree_lstm_leaf(w, m, f"{at}compose"))
            else:
                states.append(tree_lstm_parent(w, states[left], states[right], w(f"{at}from_node", m), f"{at}compose"))
        v = np.array([h for h, _ in states])
        return np.r_[v.mean(axis=0), v.max(axis=0), v[-1]]

    a, b = nodes_of(w, trees[0], a, f"{at}encode"), nodes_of(w, trees[1], b, f"{at}encode")
    leaves = [np.array(tree.left) < 0 for tree in trees]
    return side(trees[0], a, b), side(trees[1], b, a), b[leaves[1]] @ a[leaves[0]].T


def him(w, a, b, trees):
    chain, tree = esim(w, a, b, trees, "chain."), tree_esim(w, a, b, trees, "tree.")
    return np.r_[chain[0], tree[0]], np.r_[chain[1], tree[1]], chain[2]


def decomposable(w, a, b, trees, intra=False):
    def network(name, xs):
        return rows(lambda x: relu(w(f"{name}.4", relu(w(f"{name}.1", x)))), xs)

    def project(xs):
        xs = rows(partial(w, "project"), xs)
        if not intra:
            return xs
        bias = [[w["distances"][11 + max(-11, min(11, i - j))] for j in range(len(xs))] for i in range(len(xs))]
        return np.hstack([xs, aligned(network("intra", xs) @ network("intra", xs).T + bias, xs)])

    a, b = project(a), project(b)
    e = network("keys", a) @ network("keys", b).T
    u, v = network("compare", np.hstack([a, aligned(e, b)])), network("compare", np.hstack([b, aligned(e.T, a)]))
    return u.sum(axis=0), v.sum(axis=0), e.T


def lstm_attention(w, a, b, trees, enhanced=False, pooling="last", prior=0):
    h, c, r, y, scores, states = ZEROS, ZEROS, ZEROS, [], [], []
    for x in a:
        h, c = lstm_step(w, "premise", w("project", x), h, c, "_l0")
        y.append(h)
    h = ZEROS
    for x, alike in zip(b, cosines(a, b), strict=True):
        h, c = lstm_step(w, "hypothesis", w("project", x), h, c, "_l0")
        scores.append(additive(w, "attention", y, h, r) + prior * alike)
        z = softmax(scores[-1]) @ y
        r = (relu(w("infer", compared(h, z))) if enhanced else z) + np.tanh(w("carry", r))
        states.append(np.r_[r, h])
    return ZEROS, np.tanh(w("output", pooled(states, pooling))), scores


def match_lstm(w, a, b, trees, enhanced=False, pooling="last", prior=0):
    y, m, c, scores, states = lstm(w, "read", a), ZEROS, ZEROS, [], []
    for h, alike in zip(lstm(w, "read", b), cosines(a, b), strict=True):
        scores.append(additive(w, "attention", y, h, m) + prior * alike)
        m, c = lstm_step(w, "match", compared(softmax(scores[-1]) @ y, h, enhanced), m, c)
        states.append(m)
    return ZEROS, pooled(states, pooling), scores


def reread_lstm(w, a, b, trees, enhanced=False, pooling="mean", prior=0):
    y, hs, m, c, scores = bilstm(w, "premise", a), [ZEROS], ZEROS, ZEROS, []
    for x, alike in zip(bilstm(w, "premise", b) if enhanced else b, cosines(a, b), strict=True):
        scores.append(additive(w, "attention", y, m, c) + prior * alike)
        m = softmax(scores[-1]) @ y
        i, f, u, o = np.split(w("from_word", compared(x, m) if enhanced else x) + w("from_state", hs[-1], m), 4)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(u)
        hs.append(sigmoid(o) * np.tanh(c) + sigmoid(o) * np.tanh(m))
    return ZEROS, pooled(hs[1:], pooling), scores


def lstmn(w, a, b, trees, enhanced=False, pooling="mean", prior=0):
    gammas = []

    def read(xs, premise=None):
        hs, cs, h, c, gamma, scores = [], [], ZEROS, ZEROS, ZEROS, []
        for x in xs:
            if hs:
                weights = softmax(additive(w, "within", hs, x, h))
                h, c = weights @ hs, weights @ cs
            i, f, u, o = np.split(w("gates", x, h), 4)
            cs.append(sigmoid(f) * c + sigmoid(i) * np.tanh(u))
            if premise:
                scores.append(additive(w, "between", premise[0], x, gamma) + prior * cosines(a, b)[len(hs)])
                gamma, alpha = (softmax(scores[-1]) @ tape for tape in premise[:2])
                cs[-1] += sigmoid(w("fuse", x, gamma)) * alpha
                gammas.append(gamma)
            hs.append(sigmoid(o) * np.tanh(cs[-1]))
        return hs, cs, scores

    hs, _, scores = read(b, first := read(a))
    if enhanced:
        hs = [h + relu(w("infer", compared(h, gamma))) for h, gamma in zip(hs, gammas, strict=True)]
    return pooled(first[0], pooling), pooled(hs, pooling), scores


def balanced_nodes(w, xs, parent=None):
    """The words, and then the other nodes."""
    nodes, inner = nodes_of(w, balanced(len(xs)), xs, parent=parent), np.array(balanced(len(xs)).left) >= 0
    return np.vstack([nodes[~inner], nodes[inner]])


def nti(w, a, b, trees, enhanced=False, pooling="last", normalize=False):
    x, y = (balanced_nodes(w, lstm(w, "read", own), partial(s_lstm_parent, w)) for own in (a, b))
    if normalize:
        x, y = (rows(lambda z: (z - z.mean()) / np.sqrt(z.var() + 1e-5) * 4**-0.125, own) for own in (x, y))
    u, v = (pooled(lstm(w, "match", inferred(w, "infer", *own, enhanced)), pooling) for own in ((x, y), (y, x)))
    return u, v, (y @ x.T)[: len(b), : len(a)]


def btree_lstm(w, a, b, trees, operators, operator_size):
    def operated(x):
        results = [relu(w(f"operators.{k}.2", relu(w(f"operators.{k}.0", x)))) for k in range(operators)]
        return softmax(w("choose", x)) @ results

    x, y = balanced_nodes(w, a), balanced_nodes(w, b)
    return (
        ZEROS,
        lstm(w, "gather", rows(operated, np.hstack([y, aligned(y @ x.T, x)])))[-1],
        (y @ x.T)[: len(b), : len(a)],
    )


ABLATIONS = [{"encoding": "feedforward"}, {"composition": "feedforward"}, {"enhanced": False}, {"pooling": "sum"}]
ABLATIONS += [{"sides": "premise"}, {"sides": "hypothesis"}]
CASES = [(one, {}) for one in (esim, tree_esim, him, decomposable, lstm_attention, match_lstm, reread_lstm, lstmn, nti)]
CASES += [(decomposable, {"intra": True}), (btree_lstm, {"operators": 3, "operator_size": 6})]
CASES += [(esim, settings) for settings in ABLATIONS]
AIDED = {"enhanced": True, "pooling": "max"}
CASES += [(one, AIDED | {"prior": 2}) for one in (lstm_attention, match_lstm, reread_lstm, lstmn)]
CASES += [(nti, AIDED | {"normalize": True})]


@pytest.mark.parametrize("padding", [0, 1e3])
@pytest.mark.parametrize(("equations", "settings"), CASES)
def test_the_equations_hold_whatever_the_padding_holds(equations, settings, padding, monkeypatch):
    padded = Layout.padded
    monkeypatch.setattr(
        Layout, "padded", lambda self, rows: torch.where(self.mask[..., None], padded(self, rows), padding)
    )
    encoded, w, inputs = encode({"name": equations.__name__.replace("_", "-"), "size": 4, **settings})
    pairs = len(TEXTS) // 2
    for pair in range(pairs):
        (a, b), trees = inputs[pair::pairs], TREES[pair::pairs]
        u, v, scores = equations(w, a, b, trees, **settings)
        np.testing.assert_allclose(encoded.vectors[pair::pairs], [u, v], rtol=1e-4, atol=1e-5)
        assert_close(encoded.scores[pair, : len(b), : len(a)].softmax(dim=1), rows(softmax, scores))
        assert np.any(v) or settings == {"sides": "premise"}
