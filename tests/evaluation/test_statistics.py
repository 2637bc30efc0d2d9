"""Metrics, probes, intervals and tests, against SciPy, scikit-learn and cases worked by hand."""

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from semcomp import UserError
from semcomp.linear.logistic import Regressions
from semcomp.metrics import scores
from semcomp.structure.brackets import read_tree
from semcomp.text.hashing.overlap import hashes_of, overlap
from semcomp_platform.evaluations import probes
from semcomp_platform.evaluations.denial import denied
from semcomp_platform.evaluations.evaluation import Vectors
from semcomp_platform.evaluations.sentiment import GRADES, Observed
from semcomp_platform.registry import EVALUATIONS
from semcomp_platform.scoring.bootstrap import interval, over_seeds, p_value, replicate


def mean(items):
    return {"mean": items["x"].mean(), "count": len(items["x"])}


def scored(name, rows, vectors):
    evaluation = EVALUATIONS.build(name)
    return evaluation.metrics(evaluation.judge(rows, vectors))


def vectors_by(rows, encode):
    texts = list({text for name in rows.columns if name.startswith("text") for text in rows[name]})
    return Vectors(texts, np.array([encode(text) for text in texts], np.float32))


def bag(text):
    return sum(np.random.default_rng(list(word.encode())).normal(size=16) for word in text.split())


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 5), st.integers(0, 9)), min_size=3))
def test_measures_with_ties(rows):
    labels, first, second = np.array(rows).T
    assume(all(np.ptp(values) for values in (labels, first, second)))
    assert scores.spearman(first, second) == pytest.approx(stats.spearmanr(first, second)[0])
    assert scores.pearson(first, second) == pytest.approx(stats.pearsonr(first, second)[0])
    assert scores.average_precision(labels, first) == pytest.approx(metrics.average_precision_score(labels, first))
    assert scores.f1(*scores.label_counts(labels, first.astype(int) % 2, 2))[1] == pytest.approx(
        metrics.f1_score(labels, first % 2)
    )


def test_an_interval_is_scipys():
    x = np.random.default_rng(0).exponential(size=400)
    theirs = stats.bootstrap([x], np.mean, method="percentile", random_state=0).confidence_interval
    assert interval(replicate(mean, {"x": x})["mean"]) == pytest.approx(theirs, abs=0.012)


def test_the_test_is_paired_and_counts_the_luck_of_seeds():
    random = np.random.default_rng(1)
    first, noise = random.normal(size=500), random.normal(0, 0.1, 500)
    second = first + noise - noise.mean() + 0.008
    a, b, far = (replicate(mean, {"x": x})["mean"] for x in (first, second, first + 0.05))
    assert p_value(a, b) == pytest.approx(stats.ttest_rel(first, second).pvalue, abs=0.03)
    assert p_value(a, a) == 1 and p_value(a, far) < 0.01 < stats.ttest_ind(first, first + 0.05).pvalue
    assert p_value(over_seeds([a + 0.3, a - 0.2, a + 0.05], 0), a) > 0.3


def test_folds_are_even_and_part_no_group():
    y, groups = np.repeat([0, 1], [60, 40]), np.arange(100) // 2
    masks = list(probes.folds(y, groups, 10))
    assert (np.sum(masks, axis=0) == 1).all() and all(np.bincount(y[mask]).tolist() == [6, 4] for mask in masks)
    assert not any(set(groups[mask]) & set(groups[~mask]) for mask in masks)


@pytest.mark.parametrize("labels", [2, 5])
@pytest.mark.parametrize(("rows", "width", "scale"), [(400, 12, 1), (40, 60, 3), (300, 20, 0.05), (100, 8, 30)])
def test_regressions_reach_scikit_learns_optimum(labels, rows, width, scale):
    random = np.random.default_rng(0)
    y, x = np.arange(rows) % labels, random.normal(2, 1, (rows, width)) * random.uniform(0, 1, width)
    x = (x + 0.5 * random.normal(size=(labels, width))[y]) * scale
    problems = [(random.random(rows) < 0.9, strength) for strength in (0.25, 8)]
    for fit, (mask, strength) in zip(Regressions(x, np.eye(labels)[y]).fit(problems), problems, strict=True):
        theirs = LogisticRegression(C=strength, solver="newton-cg", tol=1e-10, max_iter=1000).fit(x[mask], y[mask])
        np.testing.assert_allclose(fit.probabilities(x)[mask], theirs.predict_proba(x)[mask], atol=5e-3)


def test_nested_cross_validation_is_scikit_learns():
    random = np.random.default_rng(0)
    x, y = random.normal(0, 0.3, (120, 6)), np.arange(120) % 2
    x[:, 0] += 0.45 * y
    expected = np.empty_like(y)
    for held in probes.folds(y, np.arange(120), 3):
        inner = [(np.flatnonzero(~m), np.flatnonzero(m)) for m in probes.folds(y[~held], np.flatnonzero(~held), 3)]
        search = GridSearchCV(LogisticRegression(), {"C": probes.GRID}, cv=inner)
        expected[held] = search.fit(x[~held], y[~held]).predict(x[held])
    rows = pl.DataFrame({"text": list(map(str, range(120))), "label": y.astype(str)})
    chosen = EVALUATIONS.build({"name": "mr", "folds": 3}).judge(rows, Vectors(rows["text"], x))["chosen"]
    assert (chosen != expected).sum() <= 1 and 0.6 < np.mean(chosen == y) < 0.9


def test_a_probe_learns_nothing_from_its_test_rows():
    y, split = np.arange(90) % 2, np.repeat(["train", "dev", "test"], 30)
    rows = pl.DataFrame({"text": list(map(str, range(90))), "label": y.astype(str), "split": split})
    x = np.where(split == "test", 1 - y, y)[:, None] * 4.0
    assert scored("trec", rows, Vectors(rows["text"], x)) == {"accuracy": 0, "count": 30}


def test_relatedness_is_the_expected_grade():
    scores, split = np.random.default_rng(0).uniform(1, 5, 900).round(1), np.repeat(["train", "dev", "test"], 300)
    rows = pl.DataFrame({"text": scores.astype(str), "text2": ["0"] * 900, "score": scores, "split": split})
    result = scored("sick-relatedness", rows, vectors_by(rows, lambda text: [float(text)]))
    assert result["pearson"] > 0.99 and result["mse"] < 0.02


def test_a_tie_is_a_miss_and_the_baselines_are_worked_out():
    rows = pl.DataFrame(
        [["not a", "b", "not b", "a"], ["a", "not b", "not a", "b"]], ["text", "text2", "text3", "text4"], orient="row"
    )
    places = {"not a": [1, 0], "b": [1, 0.1], "not b": [0, 1], "a": [0.1, 1]}
    assert scored("semantoneg", rows, vectors_by(rows, places.get))["accuracy"] == 1
    assert scored("semantoneg", rows, vectors_by(rows, lambda text: [1, 1]))["accuracy"] == 0
    assert list(EVALUATIONS.build("semantoneg").details(rows, {}, None)["baselines"].values()) == [1 / 3, 0.25]


def test_nevir_needs_both_questions_right():
    rows = pl.DataFrame([["q", "not q", "d", "not d"]], ["text", "text2", "text3", "text4"], orient="row")
    places = {"q": [1, 0], "d": [1, 0.1], "not q": [0, 1], "not d": [0.1, 1]}
    for moved, expected in (({}, 1), ({"not q": [1, 0.2]}, 0), ({"not d": [1, 0.1]}, 0)):
        assert scored("nevir", rows, vectors_by(rows, (places | moved).get))["pairwise_accuracy"] == expected


def test_sugarcrepe_asks_of_both_captions_and_weighs_its_kinds_alike():
    places = {"a": [1, 0], "b": [1, 1], "far": [-1, 0], "near a": [1, -0.1], "near b": [0.9, 1]}
    negatives = [(0, "far"), (1, "far"), (1, "near a"), (1, "near b"), (1, "b"), (2, "far"), (3, "near b"), (4, "far")]
    rows = pl.DataFrame(negatives, ["kind", "text3"], orient="row").with_columns(text=pl.lit("a"), text2=pl.lit("b"))
    found = scored("sugarcrepe-pp", rows, vectors_by(rows, places.get))
    assert (found["swap_accuracy"], found["replace_accuracy"], found["swap_att_accuracy"]) == (0.625, 2 / 3, 0.25)


def test_shuffling_moves_only_what_heeds_order():
    rows = EVALUATIONS.build("shuffle").read()
    assert all(a != b and sorted(a.split()) == sorted(b.split()) for a, b in rows.rows())
    assert scored("shuffle", rows, vectors_by(rows, bag))["change"] == pytest.approx(0, abs=1e-6)
    whole = vectors_by(rows, lambda text: bag(text.replace(" ", "_")))
    assert scored("shuffle", rows, whole)["change"] == pytest.approx(1, abs=0.2)


def test_a_probe_that_ignores_negation_gets_monlis_negated_pairs_backwards():
    taught = [("long text", "text", "entailment"), ("text", "long text", "neutral")]
    rows = pl.DataFrame(taught * 20, ["text", "text2", "label"], orient="row")
    rows = rows.with_columns(split=pl.Series(["train", "train", "dev", "dev"] * 10), negated=False)
    rows = pl.concat([EVALUATIONS.build("monli").read().filter(split="test"), rows])
    result = scored("monli", rows, vectors_by(rows, lambda text: [len(text), 0]))
    assert (result["plain_direction"], result["negated_direction"], result["negated_count"]) == (1, 0, 4)


def test_the_sentiment_analyses_on_a_sentence_worked_by_hand():
    tokens, tree, gold = read_tree("(3 (1 (1 (1 (2 not) (3 good)) (2 ,)) (2 but)) (4 funny))", "here")
    said = np.eye(5)[[2, 3, 2, 2, 1, 2, 1, 3, 4]]
    said[2] = [0, 0.25, 0.5, 0.25, 0]
    rows = pl.DataFrame([{"tokens": tokens, **tree._asdict(), "phrase_labels": [list(GRADES)[int(g)] for g in gold]}])
    assert scored("sst-analysis", rows, observed := Observed(np.arange(-2, 3), [said])) == {
        "length_1_accuracy": 0.8,
        "length_1_count": 5,
        "length_2_accuracy": 0,
        "length_2_count": 1,
        "length_3_4_accuracy": 1,
        "length_3_4_count": 2,
        "length_5_8_accuracy": 0,
        "length_5_8_count": 1,
        "but_accuracy": 1,
        "but_count": 1,
        "contrast_accuracy": 1,
        "contrast_count": 1,
        "negated_positive_change": -0.75,
        "negated_positive_count": 1,
        "strict_but_accuracy": 0,
        "strict_but_count": 1,
        "count": 1,
    }
    assert EVALUATIONS.build("sst-analysis").details(rows, {}, observed) == {"negations": [[1, -1, 1, 0]]}


@pytest.mark.parametrize(("array", "cause"), [([[1, 2], [1, 2]], "same vector"), ([[1, np.nan], [0, 1]], "NaN")])
def test_degenerate_vectors_are_named(array, cause):
    with pytest.raises(UserError, match=cause):
        Vectors("ab", np.array(array)).require_sound()


def test_a_sentence_is_known_however_it_was_tokenised():
    seen = np.sort(hashes_of(["It is n't a cliché .", ":)"]))
    assert overlap(seen, ["it isn't a cliche", "it is a cliche", ":)", ":(", ":("]) == (4, 2)
    assert overlap(None, ["a"]) == (1, None)


def test_a_negated_negative_changes_by_its_positive_labels_alone():
    tree, gold = {"left": [-1, -1, 0], "right": [-1, -1, 1]}, ["negative", "very negative", "neutral"]
    said = np.array([[0, 1, 0, 0, 0], [0.5, 0.25, 0, 0.25, 0], [0, 0.25, 0.75, 0, 0]])
    rows = pl.DataFrame([{"tokens": ["not", "awful"], **tree, "phrase_labels": gold}])
    assert scored("sst-analysis", rows, Observed(np.arange(-2, 3), [said]))["negated_negative_change"] == -0.25


def test_a_denied_negative_counts_if_it_grows_less_negative_though_no_more_positive():
    tree = {"tokens": ["so", "so"], "left": [-1, -1, 0], "right": [-1, -1, 1]}
    rows = pl.DataFrame([tree | {"phrase_labels": [label] * 3} for label in ("negative", "positive", "positive")])
    said = [np.array([[0.5, 0.25, 0, 0.25, 0]] * 3), *[np.eye(5)[[3, 3, 3]]] * 2]
    denials = {0: np.array([0, 0.25, 0.75, 0, 0]), 1: np.eye(5)[1], 2: np.eye(5)[2]}
    result = scored("sst-analysis", rows, Observed(np.arange(-2, 3), said, denials))
    assert [result[name] for name in ("softened_gain", "softened_accuracy", "reversed_accuracy")] == [0.5, 1, 0.5]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("(1 (2 It) (1 (1 (2 is) (1 dull)) (2 .)))", "(2 (2 It) (2 (2 (2 (2 is) (2 not)) (2 dull)) (2 .)))"),
        ("(1 (2 It) (1 (2 is) (2 long)))", None),
        ("(1 (1 (2 It) (1 (2 is) (1 dull))) (2 today))", None),
        ("(1 (2 It) (1 (2 is) (1 (2 no) (3 fun))))", None),
        ("(1 (2 ...) (1 (2 is) (1 dull)))", None),
    ],
)
def test_a_sentence_is_denied_where_its_predicate_has_its_sentiment(given, expected):
    tokens, tree, gold = read_tree(given, "here")
    found = denied({"tokens": tokens, **tree._asdict()}, [np.sign(int(grade) - 2) for grade in gold])
    if expected:
        tokens, tree, _ = read_tree(expected, "here")
        expected = {"tokens": list(tokens), "left": list(tree.left), "right": list(tree.right)}
    assert found == expected
