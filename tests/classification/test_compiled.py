"""The compiled head, against the one of PyTorch and SciPy. Its weights are random, so every feature counts."""

import json
import random
import subprocess
import sys
from copy import copy
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch

import semcomp
from release.stored import ARCHIVE_0_2, unpack
from semcomp.inference.abstention.coverage import Coverage
from semcomp.inference.rows import tokenized_rows
from semcomp.linear.layers import JointLayer
from semcomp.sentences import Sentences
from semcomp.tasks.classification.targets import Number, OneLabel, SeveralLabels
from semcomp.tasks.head.columns import ColumnInputs
from semcomp.tasks.head.sharded.ensemble import fit_inputs
from semcomp.text.columns import Columns
from semcomp.text.tokens import DOCUMENT_TOKENS
from support.documents import document
from support.odd_texts import odd_texts
from support.tickets import tickets
from support.untrained import untrained

LABELS = [f"label {index}" for index in range(70)]
TARGETS = {
    "class": OneLabel(LABELS),
    "labels": SeveralLabels(LABELS[:3], [0.3, 0.5, 0.7]),
    "number": Number((), 100.0, 3.0),
}
COLUMNS = Columns(["title", "body"], ["plan", "seats", "day"])


def rows_of(count, seed):
    rows, chance = tickets(count, seed).to_dict("records"), random.Random(seed)
    for index, row in enumerate(rows):
        row["day"] = chance.choice([None, f"2026-0{1 + index % 9}-1{index % 7}"])
        row["body"] = row["body"] if index % 8 else document(chance, "refused", 600, 0.5)
    return rows


def tokens_of(model, items):
    if model.columns:
        return tokenized_rows(model.columns, model.tokenizer, items, joined=False)
    return [tokens for text in items if (tokens := model.tokenizer(text)[0])]


def classifier(kind, items, columns=None, tokenizer="basic", threshold=None):
    """Its n-grams and its columns' values are those of the `items`."""
    target, task = TARGETS[kind], {"name": "linear-head", "threshold": threshold}
    tokenizer = {"name": tokenizer, "max_tokens": DOCUMENT_TOKENS}
    model = untrained("average", {"name": "wordpiece", "size": 20}, tokenizer, task=task)
    (words := model.backbone.words).load_state_dict(words.unpacked(words.packed()))  # As if it had been stored.
    model.config, model.columns, head = replace(model.config, labels=list(target.names)), columns, model.task
    head.names, head.ngram_reading = list(target.names), 2 if tokenizer["name"] == "runs" else None
    head._aim(type(target)(target.names, **target.stored()["settings"]))
    head.column_inputs, texts = columns and ColumnInputs(columns, head.ngram_reading), tokens_of(model, items)
    schema = pa.schema([("tokens", pa.list_(pa.string())), *(columns.fields if columns else ())])
    rows = pa.Table.from_pylist([columns.shard_row(one) if columns else {"tokens": one} for one in texts], schema)
    fit_inputs(head, model.backbone, rows)
    chance, matrices = np.random.default_rng(0), head.matrices(model.backbone, rows)
    weights = {name: chance.normal(0, 0.3, (x.shape[1], target.outputs)).astype("f") for name, x in matrices.items()}
    head.settle(JointLayer(weights, chance.normal(size=target.outputs).astype("f")), head.ngrams, head.column_inputs)
    model.precision = "float32"
    return model


def assert_alike(found, expected, within=1e-4):
    assert [list(one) for one in found] == [list(one) for one in expected]
    for ours, theirs in zip(found, expected, strict=True):
        graded = "score" if "score" in theirs else "probabilities"
        assert ours == theirs | {graded: pytest.approx(theirs[graded], abs=within)}


def assert_compiles(model, items):
    texts = tokens_of(model, items)
    (compiled := copy(model)).precision = "int16"
    assert compiled.answers(texts) and not model.answers(texts)
    assert_alike(compiled.predict_tokens(texts), model.predict_tokens(texts))


@pytest.mark.parametrize(
    ("kind", "tokenizer", "threshold"),
    [("class", "basic", 0.1), ("labels", "runs", None), ("labels", "basic", 0.6), ("number", "basic", None)],
)
def test_any_text_gets_pytorchs_answer(kind, tokenizer, threshold):
    texts = [*odd_texts(200), "no " * 50 + "x" * 90, "Где моя карта? 我的卡在哪里 🍕"]
    assert_compiles(classifier(kind, texts[::2], None, tokenizer, threshold), texts)


@pytest.mark.parametrize("tokenizer", ["basic", "runs"])
def test_each_kind_of_column_counts_as_in_pytorch(tokenizer):
    model = classifier("labels", rows_of(40, 0), COLUMNS, tokenizer)
    assert len({name.partition(":")[0] for name in model.task.head.weights}) == 12
    rows = rows_of(17, 1)
    assert_compiles(model, [*rows, rows[1] | {"plan": "new"}, dict.fromkeys(COLUMNS.names) | {"seats": 2}])
    assert_compiles(model, [rows[1] | {"body": None}])


def test_a_document_has_pytorchs_vector_and_edges():
    texts = [document(random.Random(words), "refused", words, 1) for words in (20, 600, 300, 1500)]
    model = classifier("class", texts[:2])
    assert "ending:" in model.task.head.weights
    assert_compiles(model, texts)
    with torch.no_grad():
        expected = model.backbone(Sentences.of(tokens := tokens_of(model, texts))).vectors
    model.precision = "int16"
    np.testing.assert_allclose(model.encode_tokens(tokens), expected, atol=1e-5)


@pytest.mark.parametrize(("kind", "threshold"), [("class", 0.05), ("labels", 0.4), ("number", None)])
def test_the_arrays_say_what_the_dicts_do_and_abstain_alike(kind, threshold):
    texts = ["the film was good", "Где моя карта", "a dull and bad plot", "not good"] * 3
    model = classifier(kind, texts)
    model.coverage = Coverage(frozenset(["Latin"]))
    expected, model.precision = model.predict(texts, threshold), "int16"
    assert_alike(found := model.predict(texts, threshold), expected)
    assert json.loads(json.dumps(found, allow_nan=False)) == found and model.predict([]) == []
    answers = model.answers(tokens := tokens_of(model, texts), threshold)
    assert answers.predictions(tokens) == found == [model.predict([text], threshold)[0] for text in texts]
    assert "Cyrillic" in answers.reasons[1] and not answers.chosen[1].any()


@pytest.mark.parametrize("version", [1, 2])
def test_a_scanned_batch_has_the_tokenizers_tokens_and_refusals(version):
    model = classifier("number", ["a good film"]).with_normalizer(version)
    model.precision = "int16"
    texts = [text for text in [*odd_texts(1500), "long " * 1000] if model.tokenizer(text)[0]]
    assert [one["tokens"] for one in model.predict(texts)] == tokens_of(model, texts)
    for fault, message in ((" ", "index 9 is blank"), (3, "index 9 is int")):
        with pytest.raises(semcomp.UserError, match=message):
            model.predict([*texts[:9], fault])


def test_stored_classifiers_answer_without_pytorch_or_scipy(tmp_path):
    old, texts = unpack(tmp_path, ARCHIVE_0_2) / "models", ["a dog", "The café wasn't good!", "bad " * 40]
    cases = {str(old / name): texts for name in TARGETS} | {str(tmp_path / "rows"): rows_of(3, 1)}
    classifier("labels", rows_of(24, 0), COLUMNS).save(tmp_path / "rows")
    script = """
import json, sys
sys.modules.update(dict.fromkeys(["torch", "scipy", "sklearn", "pyarrow"]))
import semcomp
json.dump([semcomp.load(folder).predict(items) for folder, items in json.load(sys.stdin).items()], sys.stdout)
"""
    found = json.loads(subprocess.check_output([sys.executable, "-c", script], input=json.dumps(cases), text=True))
    for results, (folder, items) in zip(found, cases.items(), strict=True):
        assert_alike(results, semcomp.load(folder, precision="float32").predict(items), 1e-3)
