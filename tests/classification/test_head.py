"""The head's parts against scikit-learn and against their equations."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn import metrics as sk
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from semcomp.features.tfidf import KINDS, TfIdf
from semcomp.linear.centroids import L2_PENALTY, centroid_layer, near_centroids
from semcomp.linear.folds import folds_of
from semcomp.linear.solver import solve
from semcomp.linear.stacking import stacked
from semcomp.metrics.error_analysis import error_analysis
from semcomp.sentences import Sentences
from semcomp.tasks.classification.targets import Number, OneLabel, SeveralLabels
from semcomp.text.hashing.overlap import hashes_of

TEXTS = ["the film is good", "the film is not good not at all", "naïve 電影 plot", "good good good", "plot"]


def one_hot(labels, count):
    return np.eye(count, dtype=np.float32)[labels]


@pytest.mark.parametrize("kind", KINDS)
def test_tf_idf_gives_scikit_learns_cosines(kind):
    def grams(text):
        words = text.split()
        if kind == "words":
            return [*words, *map(" ".join, pairwise(words))]
        return [f" {word} "[i : i + n] for word in words for n in range(2, 6) for i in range(len(word) + 3 - n)]

    parts = [KINDS[kind](Sentences.of([text.split() for text in own])) for own in (TEXTS[:2], TEXTS[2:])]
    fitted = TfIdf.fit(parts, 1000)
    own = np.concatenate([fitted(part).toarray() for part in parts])
    wanted = TfidfVectorizer(analyzer=grams, sublinear_tf=True).fit_transform(TEXTS).toarray()
    assert own.shape == wanted.shape
    np.testing.assert_allclose(own @ own.T, wanted @ wanted.T, atol=1e-6)


def test_the_commonest_ngrams_are_kept_and_strange_ones_weaken_the_rest():
    fitted = TfIdf.fit([KINDS["words"](Sentences.of([text.split() for text in TEXTS]))], 1)
    known, mixed, strange = fitted(KINDS["words"](Sentences.of([["GOOD"], ["good", "zzz"], ["zzz"]]))).toarray()[:, 0]
    assert known == pytest.approx(1) and 0 < mixed < 0.6 and strange == 0


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("hinge", [False, True])
def test_the_solver_finds_what_scikit_learn_does(dense, hinge):
    random = np.random.default_rng(0)
    x = (random.normal(size=(90, 12)) * (random.random((90, 12)) < 0.4)).astype(np.float32)
    rows, costs = np.arange(10, 90), random.uniform(0.2, 1, (80, 3)).astype(np.float32)
    targets = x[rows, :3] + random.normal(size=(80, 3)).astype(np.float32)
    targets, scales = np.sign(targets) if hinge else targets, None if dense else random.uniform(0.5, 2, 12)
    found = solve(x if dense else csr_array(x), rows, targets, costs, hinge, scales, tolerance=1e-6)(x)
    columns = np.column_stack([x - x[rows].mean(axis=0) if dense else x * scales, np.ones(90)])
    for output in range(3):
        peer = LinearSVC(fit_intercept=False, tol=1e-8) if hinge else Ridge(0.5, fit_intercept=False)
        peer.fit(columns[rows], targets[:, output], sample_weight=costs[:, output])
        np.testing.assert_allclose(found[:, output], columns @ peer.coef_.ravel(), atol=2e-3)


@pytest.mark.parametrize("target", [OneLabel(list("abc")), SeveralLabels(list("abc")), Number()], ids=lambda t: t.kind)
def test_an_objective_has_the_losses_and_gradients_of_autograd(target):
    random, objective = np.random.default_rng(0), target.objective
    scores, targets = random.normal(size=(2, 9, target.outputs)).astype(np.float32)
    targets, leaf = objective.expected(targets), torch.tensor(scores, requires_grad=True)
    (losses := target.losses(leaf, torch.from_numpy(targets))).sum().backward()
    np.testing.assert_allclose(objective.losses(scores, targets), losses.detach(), atol=1e-5)
    np.testing.assert_allclose(objective.gradients(scores, targets), leaf.grad, atol=1e-5)


def test_the_centroids_member_is_ridge_regression_about_the_centroid(monkeypatch):
    monkeypatch.setattr("semcomp.linear.centroids.MOST_ITERATIONS", 200)
    random, objective = np.random.default_rng(0), Number.objective
    x, importance = random.normal(size=(40, 6)).astype(np.float32), random.uniform(0.5, 2, 40).astype(np.float32)
    targets, centred = x[:, :1] + random.normal(size=(40, 1)).astype(np.float32), x - x.mean(axis=0)
    start = centroid_layer(x, objective, targets)(centred)
    columns = np.column_stack([centred / x.std(axis=0) / 6**0.5, np.ones(40)])
    peer = Ridge(L2_PENALTY / objective.sharpness**2 / 2, fit_intercept=False).fit(columns, targets - start, importance)
    wanted = start.ravel() + peer.predict(columns).ravel()
    np.testing.assert_allclose(near_centroids(x, objective, targets, importance)(x).ravel(), wanted, atol=5e-3)


def test_folds_hold_each_row_once_spread_each_label_and_keep_copies_together():
    texts, labels = [f"text {index}" for index in range(30)] + ["Text 3!"], np.array([*range(6)] * 5 + [3])
    folds = folds_of(rows := np.arange(100, 131), hashes_of(texts), one_hot(labels, 6), 5)
    assert sorted(np.concatenate([fold.held for fold in folds])) == list(rows)
    for train, held in folds:
        assert sorted([*train, *held]) == list(rows) and set(labels[held - 100]) == set(range(6))
        assert (103 in held) == (130 in held)


def test_stacking_finds_the_true_temperature_and_ignores_a_member_that_knows_nothing():
    random = np.random.default_rng(0)
    true, noise = random.normal(size=(2, 6000, 4)).astype(np.float32)
    targets = one_hot((3 * true + random.gumbel(size=true.shape)).argmax(axis=1), 4)
    stack = stacked((target := OneLabel(list("abcd"))).objective, [true, noise], targets, targets, np.ones(6000))
    np.testing.assert_allclose(stack.weights, [3, 0], atol=0.15)
    before, after = (target.metrics(target.outcomes(own, targets)) for own in (true, stack([true, noise])))
    assert after["calibration_error"] < 0.02 and before["calibration_error"] > 0.2


def test_balance_finds_more_of_a_rare_label():
    random = np.random.default_rng(0)
    targets = one_hot((rare := random.random(3000) < 0.05).astype(int), 2)
    scores, target = targets + random.normal(size=targets.shape).astype(np.float32) / 2, OneLabel(["common", "rare"])
    plain, balanced = (
        stacked(target.objective, [scores], targets, targets, importance)([scores]).argmax(axis=1)
        for importance in (np.ones(3000), target.objective.class_weights(targets).max(axis=1))
    )
    assert plain[rare].mean() < 0.7 and balanced[rare].mean() > 0.85


def test_scores_and_errors_of_forty_classes_are_scikit_learns():
    random, names = np.random.default_rng(0), [f"c{index}" for index in range(40)]
    gold = random.integers(40, size=500)
    scores = (2.5 * one_hot(gold, 40) + random.normal(size=(500, 40))).astype(np.float32)
    chosen, outcomes = scores.argmax(axis=1), (target := OneLabel(names)).outcomes(scores, one_hot(gold, 40))
    found, chances = target.metrics(outcomes, threshold=0.2), softmax(scores.astype(np.float64), axis=1)
    assert found["macro_f1"] == pytest.approx(sk.f1_score(gold, chosen, average="macro"))
    assert found["loss"] == pytest.approx(sk.log_loss(gold, chances), abs=1e-5)
    answered = chances.max(axis=1) >= 0.2
    assert (found["coverage"], found["answered_accuracy"]) == (answered.mean(), (gold == chosen)[answered].mean())

    errors = error_analysis(names, outcomes, map(str, range(500)))
    by_name = {one["label"]: [one[key] for key in ("precision", "recall", "f1", "count")] for one in errors["labels"]}
    np.testing.assert_allclose(
        [by_name[name] for name in names], np.transpose(sk.precision_recall_fscore_support(gold, chosen))
    )
    matrix = sk.confusion_matrix(gold, chosen) * (1 - np.eye(40))
    assert [one["count"] for one in errors["confusions"]] == sorted(matrix.ravel())[::-1][:20]
    assert all(matrix[int(one["label"][1:]), int(one["taken_for"][1:])] == one["count"] for one in errors["confusions"])
    worst = int(chances[np.arange(500), gold].argmin())
    wanted = {"text": str(worst), "label": names[gold[worst]], "predicted": names[chosen[worst]]}
    assert errors["worst"][0] == wanted | {"confidence": pytest.approx(chances[worst].max())}


def test_scores_of_label_sets_and_of_numbers_are_scikit_learns():
    random = np.random.default_rng(0)
    gold, noise = random.random((200, 5)) < 0.3, random.normal(size=(200, 5)).astype(np.float32)
    scores, target = 2 * gold - 1 + noise, SeveralLabels(list("abcde"))
    found = target.metrics(target.outcomes(scores.astype(np.float32), gold.astype(np.float32)))
    for mean in ("micro", "macro"):
        assert found[f"{mean}_f1"] == pytest.approx(sk.f1_score(gold, scores > 0, average=mean))
    assert found["exact_accuracy"] == sk.accuracy_score(gold, scores > 0)

    target, true, said = Number(mean=10, deviation=4), noise[:, :1], noise[:, :1] + noise[:, 1:2]
    found, values = target.metrics(target.outcomes(said, true)), (10 + 4 * true, 10 + 4 * said)
    peers = {"rmse": sk.root_mean_squared_error, "mae": sk.mean_absolute_error, "r2": sk.r2_score}
    assert {name: found[name] for name in peers} == pytest.approx({n: f(*values) for n, f in peers.items()}, abs=1e-4)


def test_the_hashes_that_stored_heads_are_found_by_stay():
    sums = {kind: int(count(Sentences.of([["Né", "x"]])).keys.sum()) for kind, count in KINDS.items()}
    assert sums == {"words": -786151186501431234, "characters": 4365394404594156724}
