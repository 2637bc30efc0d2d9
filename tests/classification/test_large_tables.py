"""The path of `table/classify` for tables that are not held in memory, on small ones cut into many parts."""

import csv
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from scipy.sparse import csr_array

import semcomp
from semcomp.io.shards import write_arrow
from semcomp.sentences import Sentences
from semcomp.tasks.classification.targets import OneLabel
from semcomp.tasks.head.inputs import unit_vectors
from semcomp.tasks.head.sharded import buckets, descent
from semcomp.tasks.head.sharded.features import fastest
from semcomp.training.learners import large_table
from semcomp.training.step import Stepper
from semcomp_platform import evaluate, run, sweep
from semcomp_platform.corpora import prepare

TOPICS = {
    "animals": ["dog", "cat", "horse", "rabbit", "sheep", "cow"],
    "food": ["bread", "cheese", "soup", "pasta", "rice", "butter"],
    "travel": ["train", "airport", "hotel", "ticket", "flight", "bus"],
}
TINY = {"start_from": None, "encoder": "average", "words.size": 8, "vectors": "none"}
LARGE = TINY | {"task.in_memory": False, "task.fine_tune": False}


def noise(chance):
    return " ".join("".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=4)) for _ in range(2))


def messages(each=80):
    """Sorted by label."""
    chance = random.Random(0)
    rows = [(f"{chance.choice(TOPICS[topic])} {noise(chance)}", topic) for topic in TOPICS for _ in range(each)]
    return pd.DataFrame(rows, columns=["text", "label"])


def classify(source, out, settings=LARGE, **options):
    return run("table/classify", out, source=source, settings=settings, progress=False, **options)


@pytest.fixture(autouse=True)
def in_many_parts(monkeypatch):
    monkeypatch.setattr(prepare, "SHARD_ROWS", 70)
    monkeypatch.setattr(prepare, "_HELD_TOKENS", 100)
    monkeypatch.setattr(buckets, "BUCKET_ROWS", 60)
    monkeypatch.setattr(large_table, "SAMPLE_BUCKETS", 3)
    monkeypatch.setattr(descent, "MOST_EPOCHS", 4)


def test_past_the_limit_it_takes_this_path_and_gives_the_same_kind_of_model(tmp_path, monkeypatch):
    monkeypatch.setattr(large_table, "MEMORY_TOKENS", 500)
    rows = messages()
    rows.loc[len(rows)] = "dog cat horse rabbit", "travel"
    source = {"train": rows, "test": pd.DataFrame([(w[0], t) for t, w in TOPICS.items()], columns=rows.columns)}
    result = classify(source, tmp_path / "run", TINY | {"task.fine_tune": False})
    metrics = result.metrics
    assert metrics["choices"]["in_memory"] is False and metrics["choices"]["labelled_rows"] == len(rows)
    assert metrics["test"]["accuracy"] == metrics["baselines"]["TF-IDF"]["test"]["accuracy"] == 1
    assert metrics["dev"]["accuracy"] > 0.9 and metrics["dev"]["calibration_error"] < 0.15
    assert evaluate(result, source=source, progress=False)["loss"] == pytest.approx(metrics["test"]["loss"])
    assert (
        next(csv.DictReader((result.folder / "suspects.csv").open(encoding="utf-8-sig")))["text"] == rows.text.iloc[-1]
    )
    assert not list(result.folder.glob(".*"))
    held = classify(source, tmp_path / "held", LARGE | {"task.in_memory": True})
    assert "in_memory" not in held.metrics["choices"]


def test_dev_is_held_out_and_yet_every_row_is_learned(tmp_path):
    """Labels that can only be remembered."""
    chance = random.Random(0)
    rows = pd.DataFrame({"text": [noise(chance) for _ in range(160)], "label": chance.choices("ab", k=160)})
    train, dev = (
        pd.concat([rows[:100], messages(30)]),
        pd.concat([rows[100:], messages(45)[1::3].assign(text=lambda d: d.text.str[:-5])]),
    )
    result = classify({"train": train, "dev": dev}, tmp_path / "run")
    assert result.metrics["dev"]["accuracy"] < 0.85
    found = result.model.task.outcomes(result.model.backbone, as_shard(result.model, rows[100:]))
    assert np.mean(found["gold"] == found["chosen"]) > 0.9


def as_shard(model, rows):
    return pa.table({"tokens": [model.tokenizer(text)[0] for text in rows.text], "label": list(rows.label)})


def test_a_sorted_table_is_shuffled_and_its_rarest_label_is_in_the_sample(tmp_path, monkeypatch):
    monkeypatch.setattr(buckets, "SHARDS_TOGETHER", 3)
    labels, target, shards = ["a"] * 300 + ["b"] * 299 + ["c"], OneLabel(list("abc")), []
    for start in range(0, 600, 100):
        texts = list(map(str, range(start, start + 100)))
        rows = pa.table({"text": texts, "tokens": [[text] for text in texts], "label": labels[start : start + 100]})
        write_arrow(rows, shard := tmp_path / f"{start}.arrow")
        shards.append(shard)
    hands, found = buckets.plan(shards, [buckets.measure(target, shard) for shard in shards], 0, tmp_path / "dealt")
    for hand in hands:
        buckets.Dealer(target, 0, np.array([0.02, 0.02, 1]), hold_tenth=False)(hand)
    parts = [bucket.read() for bucket in found]
    assert sorted(int(text) for part in parts for text in part["text"].to_pylist()) == list(range(600))
    assert all(len(part) == 60 and {"a", "b"} <= set(part["label"].to_pylist()) for part in parts)
    assert len(examples := buckets.examples_of(hands)) < 40 and set(examples["label"].to_pylist()) == set("abc")


def test_with_no_ngrams_the_baseline_still_has_them(tmp_path):
    result = classify(messages(), tmp_path / "run", LARGE | {"task.ngrams": False})
    assert list(result.model.task.head.weights) == ["vectors"] and not result.model.task.ngrams.kinds
    assert result.metrics["baselines"]["TF-IDF"]["test"]["accuracy"] == 1


def test_several_labels_a_row(tmp_path):
    first, second = messages(), messages().sample(frac=1, random_state=0).reset_index(drop=True)
    rows = pd.DataFrame({"text": first.text + " " + second.text, "label": first.label + "|" + second.label})
    result = classify(rows, tmp_path / "run", LARGE | {"corpus.target": "labels"})
    assert result.metrics["test"]["micro_f1"] > 0.85 and len(result.model.task.target.thresholds) == 3


def test_a_number_from_several_columns(tmp_path):
    rows = messages().assign(note="seen", plan=["free", "paid"] * 120)
    rows["label"] = rows.label.map({"animals": 0.0, "food": 10.0, "travel": 20.0}) + 20 * (rows.plan == "paid")
    columns = {"corpus.text": ["text", "note"], "corpus.features": ["plan"], "corpus.target": "number"}
    result = classify(rows, tmp_path / "run", LARGE | columns)
    assert result.metrics["test"]["r2"] > 0.8
    free, paid = result.model.predict(
        [{"text": "soup abcd efgh", "note": "seen", "plan": plan} for plan in ("free", "paid")]
    )
    assert paid["score"] - free["score"] == pytest.approx(20, abs=5)


def test_a_run_that_is_stopped_goes_on_from_its_checkpoint_with_the_features_that_it_has(tmp_path, monkeypatch):
    steps, take, stop_at = [], Stepper.take, None
    settings = LARGE | {"task.fine_tune": True, "task.tuning_tokens": 300, "train.checkpoint_every": 8}

    def counted(self, share, number):
        steps.append(number)
        if len(steps) == stop_at:
            raise InterruptedError
        return take(self, share, number)

    monkeypatch.setattr(Stepper, "take", counted)
    whole = classify(messages(), tmp_path / "whole", settings)
    assert 0 < whole.metrics["choices"]["fine_tuning_rows"] < whole.metrics["choices"]["labelled_rows"]
    stop_at = 2 * len(steps) - 10
    with pytest.raises(InterruptedError):
        classify(messages(), tmp_path / "run", settings)
    monkeypatch.delattr(large_table, "stored")
    resumed = classify(messages(), tmp_path / "run", settings, resume=True)
    assert 10 < len(steps) - stop_at <= 18
    assert resumed.model.predict(["a dog", "soup"]) == whole.model.predict(["a dog", "soup"])


def test_the_product_for_any_device_has_the_gradient_of_scipys():
    random = np.random.default_rng(0)
    x = csr_array((random.random((6, 9)) * (random.random((6, 9)) < 0.3)).astype(np.float32))
    weight = torch.randn(9, 4, requires_grad=True)
    first, second = descent.sparse_product(x, weight), descent._SciPyProduct.apply(weight, x)
    torch.testing.assert_close(first, second)
    torch.testing.assert_close(*(torch.autograd.grad(one.square().sum(), weight)[0] for one in (first, second)))


@pytest.mark.slow
def test_the_compiled_vectors_are_the_models_own():
    backbone, texts = semcomp.load("starter-embed-2").backbone, Sentences.of([["a", "dog"], ["not", "good"] * 400])
    cosines = (unit_vectors(fastest(backbone), texts) * unit_vectors(backbone, texts)).sum(axis=1)
    assert fastest(backbone).kernels and cosines.min() > 0.999


@pytest.mark.slow
def test_a_teacher_labels_the_other_rows(tmp_path):
    semcomp.load("starter-embed").save(teacher := tmp_path / "teacher")
    known, other = (
        [(f"{a} {word}", t) for t in TOPICS for word in TOPICS[t][s] for a in "abcdefgh"] for s in np.s_[:4, 4:]
    )
    source = {
        "train": pd.DataFrame(known, columns=["text", "label"]),
        "unlabelled": pd.DataFrame({"text": [t for t, _ in other]}),
    }
    source["test"] = pd.DataFrame([(f"the {w}", t) for t in TOPICS for w in TOPICS[t][4:]], columns=["text", "label"])
    settings = LARGE | {"teacher": str(teacher), "task.fine_tune": None}
    metrics = classify(source, tmp_path / "run", settings).metrics
    assert metrics["choices"]["taught_rows"] == 48
    assert min(metrics["test"]["accuracy"], metrics["baselines"]["teacher"]["test"]["accuracy"]) > 0.8


@pytest.mark.slow
def test_a_sweep_takes_this_path_in_its_trials(tmp_path, ray_cluster):
    result = sweep("table/classify", tmp_path / "sweep", source=messages(), settings=LARGE, trials=2, progress=False)
    assert result.model.about["choices"]["in_memory"] is False and result.metrics["test"]["accuracy"] > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["transformer", "multilingual"])
def test_a_frozen_transformer_or_its_student_stands_under_the_head(tmp_path, transformer, preset):
    settings = {"start_from" if preset == "transformer" else "teacher": str(transformer[0]), "task.in_memory": False}
    metrics = classify(messages(), tmp_path / "run", settings, preset=preset).metrics
    assert metrics["choices"]["in_memory"] is False and metrics["test"]["accuracy"] > 0.9
