"""The compiled head, against the one of PyTorch and SciPy. Its weights are random, so every feature counts."""

import random
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch

from semcomp.inference.rows import tokenized_rows
from semcomp.inference.windows import by_windows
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
    assert_alike(model.task.compiled().predict(texts, model.encode_tokens), model.predict_tokens(texts))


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
    np.testing.assert_allclose(by_windows(model.encode_tokens, tokens), expected, atol=1e-5)
