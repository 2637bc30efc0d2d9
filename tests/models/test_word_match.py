"""The encoder word-match and its heads against their equations, and the task that teaches them."""

from copy import deepcopy
from math import nan

import numpy as np
import pyarrow as pa
import pytest
import torch
from scipy.special import expit, rel_entr, softmax

from semcomp import UserError
from semcomp.models.attentive.match_head import MatchHead
from semcomp.registry import ENCODERS
from semcomp.sentences import Sentences
from semcomp.tasks.matching.groups import GROUPS
from semcomp.text.word_classes import word_classes
from support.equations import Weights, relu, shaken
from support.samples import tiny_model

SETTINGS = {"name": "word-match", "size": 3, "bound": 4, "keys": 2, "scaled": 5, "lead": 3, "compared": 2}
WORDS = ["a", "b", "c", "d", "not", "3", "three", "may"]


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def flags(text):
    def nearness(words, reach):
        return max([1 - distance / reach for distance, word in enumerate(words) if word == "not"] + [0])

    classes = [[word in ("3", "three"), word == "may", word == "not"] for word in text]
    return np.array([[*classes[i], nearness(text[:i][::-1], 8), nearness(text[i + 1 :], 4)] for i in range(len(text))])


def read(weights, text, x):
    def lstm(side, inputs):
        names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        (w, u, b, d), (h, c) = (weights[f"reader.context.{side}.{name}_l0"] for name in names), np.zeros((2, 3))
        for one in inputs:
            i, f, g, o = np.split(w @ one + u @ h + b + d, 4)
            c = expit(f) * c + expit(i) * np.tanh(g)
            yield (h := expit(o) * np.tanh(c))

    rms, n = np.sqrt((x**2).mean(axis=1, keepdims=True) + 1e-6), len(x)
    u, f, g = np.split(np.array([weights("reader.from_word", one) for one in x / rms]), [3, 7], axis=1)
    h = np.hstack([u, list(lstm("ahead", u)), list(lstm("back", u[::-1]))[::-1]])
    q, k, r, p, s = np.split(np.array([weights("reader.from_state", one) for one in h]), [2, 4, 8, 12], axis=1)
    apart = np.arange(n) - np.arange(n)[:, None]
    biases = weights["reader.distances"][apart.clip(-8, 8) + 8] - (abs(apart) - 24).clip(0)
    attended = softmax(q @ k.T + biases, axis=1) @ (rms * g)
    content, bound = x * (1 + np.pad(s, ((0, 0), (0, 1)))), rms * f * (np.tanh(r) + np.tanh(p) * attended)
    c, b = np.minimum(1, (3 / np.arange(1, n + 1)) ** 0.5) @ content, bound.sum(axis=0) / n**0.5
    return {
        "spellings": [word.replace("three", "3") for word in text],
        "units": list(map(unit, (x, content, bound, attended))),
        "z": np.tanh([weights("to_compared", one) for one in h]),
        "rms": rms[:, 0],
        "flags": flags(text),
        "vector": (unit(c), 0.36 * b / np.sqrt(b @ b + 16)),
    }


def features(weights, ours, theirs):
    """Of the words of `ours`; and the first alignment."""
    n, m, rms = len(ours["z"]), len(theirs["z"]), ours["rms"]
    same = np.array([[a == b for b in theirs["spellings"]] for a in ours["spellings"]])
    cosines, *others = (a @ b.T for a, b in zip(ours["units"], theirs["units"], strict=True))
    alike, maps = np.where(same, 1, cosines), np.zeros((n, m, 9))
    for i, j in np.ndindex(n, m):
        near = [alike[i + d, j + d] if 0 <= i + d < n and 0 <= j + d < m else 0 for d in (-1, 1, -2, 2)]
        maps[i, j] = alike[i, j], same[i, j], *(one[i, j] for one in others), *near
    first, second = (softmax(10 * maps @ row, axis=1) for row in weights["mixture"])
    back, places = softmax(10 * maps @ weights["mixture"][0], axis=0), first @ np.arange(m)
    evidence, rows = rms * (first * alike.clip(0) ** 2).sum(axis=1), []
    for i in range(n):
        near = np.array([evidence[k] / abs(k - i) if k != i else 0 for k in range(n)])
        before, after = (places[:i] - places[i]).clip(0, 1) @ near[:i], (places[i] - places[i:]).clip(0, 1) @ near[i:]
        cues = [first[i] @ back[i], min(back[i].sum(), 2), before / (near.sum() + 1e-6), after / (near.sum() + 1e-6)]
        cues += [abs((places[i] + 0.5) / m - (i + 0.5) / n), rms[i] / rms.sum(), np.log(rms[i]) / 4]
        z, matched = ours["z"][i], first[i] @ theirs["z"]
        compared = [ours["flags"][i], first[i] @ theirs["flags"], z, abs(z - matched), z * matched]
        rows.append(np.concatenate([first[i] @ maps[i], second[i] @ maps[i], cues, *compared]))
    return np.array(rows), first


def pooled(weights, rows):
    v = np.pad([relu(weights("from_features", row)) for row in rows], ((1, 1), (0, 0)))
    y = np.array([v[i + 1] + relu(weights("convolution", *v[i : i + 3])) for i in range(len(rows))])
    return np.concatenate([rows[:, 23] @ y, y.max(axis=0), rows[:, 23] @ rows[:, :6]]), y


def logit(weights, u, overall):
    return (weights("out", relu(weights("hidden", u, overall))) + weights("direct", u[-6:], overall))[0]


@torch.no_grad()
def test_it_follows_its_equations_for_pairs_of_any_lengths_that_share_texts():
    torch.manual_seed(0)
    encoder, chance = shaken(ENCODERS.build(SETTINGS, 6)).double(), np.random.default_rng(0)
    heads = [shaken(MatchHead(encoder.features, 5, symmetric)).double() for symmetric in (True, False)]
    texts = [chance.choice(WORDS, length).tolist() for length in (5, 1, 30, 3, 12, 6)]
    sentences, pairs = Sentences.of(texts), np.array([[0, 1, 2, 3, 0, 4, 1], [5, 2, 4, 2, 0, 3, 1]])
    table, weights = chance.normal(size=(len(sentences.words), 6)), Weights(encoder)
    readings = [read(weights, text, table[list(map(sentences.words.index, text))]) for text in texts]

    compared = encoder.compare(torch.from_numpy(table), sentences, pairs)
    found, (same, answers) = compared.features.split(compared.lengths.tolist()), (head(compared) for head in heads)
    differences, (of_same, of_answers) = same.differences.split(compared.lengths.tolist()), map(Weights, heads)
    for index, (a, b) in enumerate(pairs.T):
        (first, _), (second, alignment) = (features(weights, readings[i], readings[j]) for i, j in ((a, b), (b, a)))
        np.testing.assert_allclose(found[index], first, atol=1e-6)
        np.testing.assert_allclose(found[7 + index], second, atol=1e-6)
        scores = compared.alignment()[index, : len(second), : len(first)]
        np.testing.assert_allclose(scores.softmax(dim=1), alignment, atol=1e-6)
        overall = [ours @ theirs for ours, theirs in zip(readings[a]["vector"], readings[b]["vector"], strict=True)]
        (t, words), (other, _) = pooled(of_same, first), pooled(of_same, second)
        expected = logit(of_same, np.concatenate([abs(t - other), (t + other) / 2]), overall)
        assert same.logits[index].item() == pytest.approx(expected, abs=1e-5)
        np.testing.assert_allclose(differences[index], [of_same("difference", y)[0] for y in words], atol=1e-5)
        expected = logit(of_answers, pooled(of_answers, first)[0], overall)
        assert answers.logits[index].item() == pytest.approx(expected, abs=1e-5)


def test_spellings_of_one_word_have_one_key_and_a_negation_stays_in_its_sentence():
    sentences = Sentences.of([["isn", "'", "t", "three", "'"], ["t", "is", "3", "jan", "january", "not"], ["x"]])
    keys, found = word_classes(sentences.words, sentences.tokens, sentences.offsets)
    assert [keys.tolist().index(key) for key in keys] == [0, 1, 2, 3, 1, 5, 0, 3, 8, 8, 2, 11]
    assert [np.flatnonzero(column).tolist() for column in found.T[:4]] == [[3, 7], [8, 9], [2, 10], [3, 4]]
    assert found[:, 4].tolist() == [0.75, 1, 0, 0, 0, 0, 0.25, 0.5, 0.75, 1, 0, 0]


CONTRAST = {"kind": "roles", "queries": ["it is good", "it is bad"], "passages": ["good it is", "bad film"]}
CONTRAST |= {"targets": [0.9, 0.3, nan, 0.8], "changed": ["good", "bad"]}
SEARCH = {"kind": "search", "queries": ["good film"], "passages": ["the film is good", "dull"], "targets": [0.7, 0.2]}


@pytest.fixture(scope="module")
def tiny(cluster, tmp_path_factory):
    settings = ["task.contrasts=1", "task.answers=1", "task.taught=3", "task.ranking=0.7", "task.differences=0.2"]
    _, model, shards = tiny_model(cluster, "match/pairs", tmp_path_factory.mktemp("match"), *settings)
    rows = next(shards.split("train").tables())[:1]
    rows = rows.set_column(rows.schema.names.index("score"), "score", pa.array([None], pa.float64()))
    rows = rows.append_column("teacher_score", pa.array([0.8]))
    for name, group in (("contrasts", CONTRAST), ("answers", SEARCH)):
        rows = rows.append_column(name, pa.array([[group]], GROUPS))
    return model, rows


def test_the_loss_has_each_term_and_reaches_every_weight(tiny):
    model, rows = tiny

    def judged(first, second, head="same"):
        logits, _, differences = model.matcher.judge(Sentences.of([first, second]), np.array([[0], [1]]), head, True)
        return logits.item(), expit(differences)

    def divergence(target, chance):
        return np.sum(rel_entr(target, chance) + rel_entr(1 - target, 1 - chance))

    taught, _ = judged(rows["tokens"][0].as_py(), rows["second_tokens"][0].as_py())
    expected, logits = 3 * divergence(0.8, expit(taught)), []
    for query, passage, target in ((0, 0, 0.9), (0, 1, 0.3), (1, 1, 0.8)):
        first, second = CONTRAST["queries"][query].split(), CONTRAST["passages"][passage].split()
        found, differences = judged(first, second)
        differ = np.array([target < 0.85 and word in ("good", "bad") for word in first + second], float)
        expected += divergence(target, expit(found)) + 0.2 * divergence(differ, differences)
        logits.append(found)
    relevances = [judged(["good", "film"], passage.split(), "relevance")[0] for passage in SEARCH["passages"]]
    expected += divergence(np.array([0.7, 0.2]), expit(relevances))
    expected += 0.7 * (0.6 * np.logaddexp(0, logits[1] - logits[0]) + 0.5 * np.logaddexp(0, np.diff(relevances)[0]))

    loss = model.train().loss(model.task.read(rows))
    assert loss.total.item() == pytest.approx(expected, rel=0.01) and loss.items == 1
    loss.total.backward()
    assert [name for name, weight in model.named_parameters() if not weight.grad.to_dense().any()] == []
    metrics = model.task.metrics(model.eval().outcomes(rows))
    assert metrics["contrasts_accuracy"] == (logits[0] > logits[1])
    assert metrics["answers_accuracy"] == (relevances[0] > relevances[1])


def test_shrinkage_teaches_the_direct_path_alone_and_asks_more_of_the_rest(tiny):
    model, rows = deepcopy(tiny[0]), tiny[1].drop_columns(["contrasts", "answers"])
    model.task.config = model.task.config.model_copy(update={"shrinkage": 0.25})
    sentences = Sentences.of([rows["tokens"][0].as_py(), rows["second_tokens"][0].as_py()])
    compared = model.backbone.encoder.compare(*model.backbone.embedded(sentences), np.array([[0], [1]]))
    logit, direct = (one.item() for one in model.task.same(compared)[:2])
    chances = expit([direct, direct + (logit - direct) / 0.75])

    model.zero_grad()
    (total := model.loss(model.task.read(rows)).total).backward()
    assert total.item() == pytest.approx(3 * np.sum(rel_entr(0.8, chances) + rel_entr(0.2, 1 - chances)), rel=1e-3)
    assert model.task.same.direct.bias.grad.item() == pytest.approx(3 * (chances[0] - 0.8), abs=1e-4)


def test_a_score_outside_the_scale_is_refused(tiny):
    model, rows = tiny
    with pytest.raises(UserError, match=r"score 7, outside 0 to 5; set task\.low and task\.high"):
        model.task.read(rows.set_column(rows.schema.names.index("score"), "score", pa.array([7.0])))
