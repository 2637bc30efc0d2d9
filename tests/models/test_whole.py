"""The encoders that know phrases whole, against their equations taken one node at a time."""

import random
from functools import partial

import numpy as np
import pytest
import torch

from semcomp import engine
from semcomp.engine.levels import run_levels
from semcomp.lexical.lexicon import grades_of
from semcomp.registry import ENCODERS
from semcomp.sentences import Sentences
from semcomp.structure.trees import Forest
from support.engine_checks import check_dags
from support.random_trees import random_tree

WIDTH, SIZE = 6, 5
_chance = random.Random(0)
TEXTS = [_chance.choices(["not", "so", "Bad", "bad"], k=length) for length in (1, 2, 3, 9, 14, 3)]
TREES = [random_tree(len(text), _chance) for text in TEXTS]
RUNS = sorted({tuple(map(str.lower, text[i : i + n])) for text in TEXTS for n in (1, 2, 3) for i in range(len(text))})
KNOWN = {source: {run: _chance.randrange(5) for run in _chance.sample(RUNS, 18)} for source in ("auto", "manu")}


def built(name, **settings):
    """The encoder with large weights, those as arrays, and its output."""
    torch.manual_seed(0)
    encoder = ENCODERS.build({"name": name, "size": SIZE, **settings}, WIDTH).eval()
    for weight in encoder.parameters():
        torch.nn.init.normal_(weight, std=0.4)
    for source, grades in KNOWN.items():
        encoder.known.learn(source, Sentences.of(list(grades)), np.array(list(grades.values())))
    sentences = Sentences.of(TEXTS, Forest.of(TREES))
    words = torch.randn(len(sentences.words), WIDTH)
    weights = {key.removeprefix("cell."): value for key, value in encoder.named_parameters()}
    return encoder, weights, dict(zip(sentences.words, words, strict=True)), encoder(words, sentences)


def whole(words, source):
    return torch.tensor([float(KNOWN[source].get(tuple(map(str.lower, words))) == grade) for grade in range(5)])


def same_with_gradients(found, expected, encoder):
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-4)
    pull, weights = torch.randn(found.shape), list(encoder.parameters())
    ours, theirs = (torch.autograd.grad(one, weights, pull, materialize_grads=True) for one in (found, expected))
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-3)


def test_scores_fall_into_five_bins():
    assert grades_of([-7, -2, -1.5, -1, -0.99, 0, 0.99, 1, 1.99, 2, 300]).tolist() == [0, 0, 1, 1, 2, 2, 2, 3, 3, 4, 4]


@pytest.mark.parametrize("merge", ["bilinear", "gated", "tensor"])
@pytest.mark.parametrize("sources", [["auto"], ["manu"], ["auto", "manu"]])
def test_merged_rntn(merge, sources):
    encoder, w, vectors, encoded = built("merged-rntn", merge=merge, **{name: name in sources for name in KNOWN})
    merges = []

    def node(text, tree, index, out):
        if tree.left[index] < 0:
            words = [text[tree.left[:index].count(-1)]]
            out.append(torch.tanh(w["from_word.weight"] @ vectors[words[0]] + w["from_word.bias"]))
            return words, out[-1]
        (first, a), (second, b) = (node(text, tree, side[index], out) for side in tree)
        words, x = first + second, torch.cat([a, b])
        m = torch.tanh(w["tensor"] @ x @ x / (2 * SIZE) + w["from_children.weight"] @ x + w["from_children.bias"])
        if (e := torch.cat([whole(words, source) for source in sources])).any():
            merges.append(words)
            x, linear = torch.cat([m, e]), w["merge.linear.weight"]
            if merge == "gated":
                gates = [
                    w[f"merge.{k}.weight"] @ v + w[f"merge.{k}.bias"] for k, v in (("from_whole", e), ("from_parts", m))
                ]
                x = x * torch.cat(gates).sigmoid()
            rest = w["merge.tensor"] @ x @ x / len(x) if merge == "tensor" else w["merge.linear.bias"]
            m = torch.tanh(linear @ x + rest)
        out.append(m)
        return words, m

    expected = []
    for text, tree in zip(TEXTS, TREES, strict=True):
        node(text, tree, len(tree.left) - 1, expected)
    assert {len(words) for words in merges} == {2, 3} and len(merges) == (encoded.known >= 0).any(axis=2).sum()
    same_with_gradients(encoded.nodes, torch.stack(expected), encoder)


@pytest.mark.parametrize("path", ["fused", "levels"])
@pytest.mark.parametrize(
    "settings", [{}, {"auto": False}, {"manu": False}, {"longest": 2}, {"longest": 1}, {"shortest": 2}], ids=str
)
def test_dag_lstm(monkeypatch, path, settings):
    monkeypatch.setenv("SEMCOMP_ENGINE", path)
    settings = {"auto": True, "manu": True, "shortest": 1, "longest": 3} | settings
    encoder, w, vectors, encoded = built("dag-lstm", pooling="last", **settings)
    of_words, of_grams, bias = w["from_word.weight"].split([WIDTH, 30, 1], dim=1)

    def step(state, given):
        i, o, u, f = (given + w["from_state.weight"] @ state[0] + bias[:, 0]).chunk(4)
        c = i.sigmoid() * u.tanh() + f.sigmoid() * state[1]
        return o.sigmoid() * c.tanh(), c

    def merge(a, b):
        i, o, u, f_a, f_b = (w["from_children.weight"] @ torch.cat([a[0], b[0]]) + w["from_children.bias"]).chunk(5)
        c = i.sigmoid() * u.tanh() + f_a.sigmoid() * a[1] + f_b.sigmoid() * b[1]
        return o.sigmoid() * c.tanh(), c

    expected = []
    for text in TEXTS:
        states = [(torch.zeros(SIZE), torch.zeros(SIZE))]
        for stop, word in enumerate(text, 1):
            state = step(states[-1], of_words @ vectors[word])
            for n in range(settings["shortest"], min(settings["longest"], stop) + 1):
                if (e := torch.cat([whole(text[stop - n : stop], name) * settings[name] for name in KNOWN])).any():
                    state = merge(state, step(states[stop - n], of_grams.chunk(3, dim=1)[n - 1] @ (4 * e)))
            states.append(state)
        expected += [h for h, _ in states[1:]]
    torch.testing.assert_close(encoded.vectors, encoded.tokens[np.cumsum([len(text) for text in TEXTS]) - 1])
    same_with_gradients(encoded.tokens, torch.stack(expected), encoder)


def test_with_no_paths_the_dag_lstm_is_pytorchs_lstm():
    _, w, vectors, encoded = built("dag-lstm", auto=False, manu=False)
    lstm, order = torch.nn.LSTM(WIDTH, SIZE), torch.arange(4 * SIZE).view(4, -1)[[0, 3, 2, 1]].flatten()
    given, bias = w["from_word.weight"][order, :WIDTH], w["from_word.weight"][order, -1]
    own = {"weight_ih": given, "weight_hh": w["from_state.weight"][order], "bias_ih": bias, "bias_hh": 0 * bias}
    lstm.load_state_dict({f"{name}_l0": value for name, value in own.items()})
    expected = torch.cat([lstm(torch.stack([vectors[word] for word in text]))[0] for text in TEXTS])
    torch.testing.assert_close(encoded.tokens, expected)


@pytest.mark.parametrize("path", [engine.run, run_levels])
def test_the_dag_cell_agrees_with_the_engines_reference(path):
    check_dags(path, [1, 40, 7, 300], size=37)


def test_manu_phrases_are_forgotten_at_random_and_in_training_alone():
    known, sentences = built("dag-lstm", manu=True, forget=0.7)[0].known, Sentences.of(TEXTS * 50)
    find = partial(known.find, sentences)
    (auto, manu), (auto_left, manu_left) = ((find(training) >= 0).sum(axis=(0, 1)) for training in (False, True))
    assert auto_left == auto and manu_left / manu == pytest.approx(0.3, abs=0.04)
    assert np.array_equal(find(), find()) and not np.array_equal(find(True), find(True))
