"""The tasks on pairs, against their equations."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
import torch
from scipy.stats import entropy, pearsonr, spearmanr
from sklearn.metrics import f1_score

import semcomp
from semcomp.embeddings.embedding import NoEmbedding
from semcomp.embeddings.table import WordTable, WordTableConfig
from semcomp.features.ngrams import chained, hashed
from semcomp.model import Model
from semcomp.registry import ENCODERS, PARSERS, TASKS, TOKENIZERS, WORDS
from semcomp.sentences import BATCH_TOKENS, cut_pairs
from semcomp.serialization.config import ModelConfig
from semcomp_platform import load_recipe
from support.equations import Weights, assert_close, relu, shaken, sigmoid, softmax

PAIRS = [("a b c a d", "a b c"), ("b", "c c a b"), ("d a", "d a"), ("c c b", "e c c c")]
LABELS, GOLD, SCORES = ["x", "y", "z"], [2, 0, 0, 1], [3.4, 1, 5, 2.25]
PUBLISHED = {"lstm": 3.0e6, "spinn-pi": 3.7e6, "bilstm-attention": 2.8e6, "nse": 3.0e6, "lstm-attention": 250e3}
PUBLISHED |= {"match-lstm": 1.9e6, "lstmn": 3.4e6, "decomposable": 380e3, "decomposable-intra": 580e3}
PUBLISHED |= {"reread-lstm": 2.0e6, "btree-lstm": 2.0e6, "esim": 4.3e6, "him": 7.7e6}
ROWS = pa.table(
    {
        "tokens": [first.split() for first, _ in PAIRS],
        "second_tokens": [second.split() for _, second in PAIRS],
        "label": [LABELS[index] for index in GOLD],
        "score": SCORES,
        "matched": [True, False, True, True],
    }
)


def model_of(encoder, task, width=5):
    torch.manual_seed(0)
    kind = ENCODERS.resolve(encoder)[0]
    sparse = kind.gives_features or kind.reads_spelling
    words = NoEmbedding() if sparse else WordTable.fit(WordTableConfig(size=width), dict.fromkeys("abcde", 1), None)
    parts = TOKENIZERS.complete("treebank"), WORDS.complete("none" if sparse else "table"), ENCODERS.complete(encoder)
    return Model(ModelConfig(*parts, TASKS.complete(task), None, LABELS), words, PARSERS.build("balanced"))


def vectors(model):
    return zip(*(model.encode([pair[side] for pair in PAIRS]) for side in (0, 1)), strict=True)


def probabilities(model, pairs=PAIRS):
    return np.array([list(one["probabilities"].values()) for one in model.predict(pairs)])


def test_classification():
    model = shaken(model_of("average", {"name": "classify-pairs", "hidden": [7, 6]}))
    w = Weights(model.task.compare)
    expected = np.array(
        [
            softmax(w("layers.2", relu(w("layers.1", relu(w("layers.0", u, v, abs(u - v), u * v))))))
            for u, v in vectors(model)
        ]
    )
    assert_close(probabilities(model), expected)
    right, loss = expected.argmax(axis=1) == GOLD, -np.log(expected[range(4), GOLD]).mean()
    scores = {"accuracy": right.mean(), "matched_accuracy": right[[0, 2, 3]].mean(), "mismatched_accuracy": right[1]}
    scores |= {"matched_count": 3, "mismatched_count": 1, "count": 4, "loss": loss}
    scores["macro_f1"] = f1_score(GOLD, expected.argmax(axis=1), average="macro")
    assert model.task.metrics(model.outcomes(ROWS)) == pytest.approx({k: float(v) for k, v in scores.items()}, abs=1e-5)
    total, items = model.task.loss(model.backbone, model.task.read(ROWS))
    assert total.item() / items == pytest.approx(loss, abs=1e-5)


def test_the_hypothesis_only_baseline_is_blind_to_the_premise():
    model = shaken(model_of("lstm", load_recipe("snli/hypothesis-only").task))
    same, other_premise, other_hypothesis = probabilities(model, [("a", "b"), ("c d", "b"), ("a", "c")])
    assert np.allclose(same, other_premise, atol=1e-5) and not np.allclose(same, other_hypothesis, atol=1e-5)


def test_an_ensemble_averages_probabilities_and_each_member_learns_alone():
    model = shaken(model_of("average", {"name": "ensemble", "members": [2, 3], "hidden": [], "parts": ["product"]}))
    w, products = Weights(model.task), [u * v for u, v in vectors(model)]
    each = np.array(
        [[softmax(w("members.0.layers.0", x[:2])), softmax(w("members.1.layers.0", x[2:]))] for x in products]
    )
    assert_close(probabilities(model), each.mean(axis=1))
    total, _ = model.task.loss(model.backbone, model.task.read(ROWS))
    assert total.item() == pytest.approx(-np.log(each[range(4), :, GOLD]).mean(axis=1).sum(), abs=1e-5)


def test_a_long_pair_does_not_pad_a_batch_of_short_ones():
    lengths = [2] * 700 + [1024] + [2] * 700
    runs = [lengths[run] for run in cut_pairs(lengths)]
    assert [length for run in runs for length in run] == lengths and len(runs) == 3
    assert max(len(run) * max(run) for run in runs) == 4 * BATCH_TOKENS


def test_an_encoder_of_pairs_needs_a_task_of_pairs():
    with pytest.raises(semcomp.UserError, match="esim reads pairs"):
        model_of("esim", "classify")


def test_a_task_of_pairs_needs_an_encoder():
    with pytest.raises(semcomp.UserError, match="gives none"):
        model_of("none", "classify-pairs")


def test_relatedness():
    model = shaken(model_of("average", "relatedness"))
    w = Weights(model.task.compare)
    p = np.array([softmax(w("layers.1", sigmoid(w("layers.0", abs(u - v), u * v)))) for u, v in vectors(model)])
    said, mixtures = p @ [1, 2, 3, 4, 5], [[0, 0, 0.6, 0.4, 0], [1, 0, 0, 0, 0], [0, 0, 0, 0, 1], [0, 0.75, 0.25, 0, 0]]
    assert_close([one["score"] for one in model.predict([pair[::-1] for pair in PAIRS])], said)
    scores = {"pearson": pearsonr(SCORES, said)[0], "spearman": spearmanr(SCORES, said)[0], "count": 4}
    scores |= {"mse": np.mean((said - SCORES) ** 2), "loss": entropy(mixtures, p, axis=1).mean()}
    assert model.task.metrics(model.outcomes(ROWS)) == pytest.approx(scores, abs=1e-4)


def test_another_scale_is_a_setting_and_a_score_outside_it_is_refused():
    task = model_of("average", {"name": "relatedness", "low": 0, "high": 10, "grades": 3}).task
    assert_close(task.targets(ROWS) @ [0, 5, 10], SCORES)
    with pytest.raises(semcomp.UserError, match=r"score 3\.4, outside 0 to 1; set task\.low"):
        model_of("average", {"name": "relatedness", "low": 0, "high": 1}).outcomes(ROWS)


def test_lexical_features():
    model = shaken(model_of({"name": "ngrams", "order": 2}, {"name": "lexical", "bits": 10}))
    w, expected = Weights(model.task), []

    def grams(words, n):
        return Counter(tuple(words[i : i + n]) for i in range(len(words) - n + 1))

    for premise, hypothesis in ((first.split(), second.split()) for first, second in PAIRS):
        shared = [(grams(premise, n) & grams(hypothesis, n)).total() for n in (1, 2, 3, 4)]
        precisions = [(count + 1) / (grams(hypothesis, n).total() + 1) for n, count in enumerate(shared, 1)]
        brevity = min(1, np.exp(1 - len(premise) / len(hypothesis)))
        dense = [brevity * np.prod(precisions[:n]) ** (1 / n) for n in (1, 2, 3, 4)]
        dense += [(len(hypothesis) - len(premise)) / 10, shared[0] / 10, shared[0] / len(hypothesis)]
        lost = hashed(word for word in premise if word not in hypothesis)
        new, words = hashed(word for word in hypothesis if word not in premise), hashed(hypothesis)
        keys = np.r_[words, chained(words[:-1], words[1:]), ~new, chained(lost[:, None] ^ 1, new).ravel()]
        expected.append(softmax(w("dense", dense) + w["sparse.weight"][keys % 1024].sum(axis=0)))
    assert_close(probabilities(model), expected)


@pytest.mark.parametrize("task", ["classify-pairs", "relatedness"])
@pytest.mark.parametrize(
    "encoder", sorted(set(ENCODERS.built_in) - {"ngrams", "none", "pcfg", "greedy-rvnn", "cvg", "transformer"})
)
def test_any_encoder_learns_in_both_tasks(encoder, task):
    model, rows = model_of(encoder, task).train(), ROWS
    for prefix in ("", "second_"):
        forest = model.parser.parse(ROWS[f"{prefix}tokens"].to_pylist())
        for side in ("left", "right"):
            rows = rows.append_column(prefix + side, [[getattr(forest[i], side) for i in range(len(ROWS))]])
    model.task.loss(model.backbone, model.task.read(rows)).total.backward()
    if model.backbone.encoder.reads_spelling:
        assert all(weight.grad.any() for weight in model.backbone.parameters())
    else:
        assert model.backbone.words.table.weight.grad.to_dense()[1:].abs().sum(dim=1).all()
    assert probabilities(model.eval()).sum(axis=1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "published"),
    PUBLISHED.items(),
)
def test_at_the_papers_sizes_the_parameters_are_within_a_tenth(name, published):
    recipe = load_recipe(f"snli/{name}", preset="paper")
    assert model_of(recipe.encoder, recipe.task, 300).parameter_count == pytest.approx(published, rel=0.1)


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (["ab", "cd"], "takes pairs"),
        ([("a", "b", "c")], "index 0 is none"),
        ([("a", "b"), ("a", " ")], "index 1 is blank"),
    ],
)
def test_what_is_no_pair_is_refused(pairs, message):
    with pytest.raises(semcomp.UserError, match=message):
        model_of("average", "classify-pairs").predict(pairs)
