"""A compiled head's answers as columns, against those that are made from each row's result."""

import threading
from collections import Counter
from statistics import fmean

import pytest

import semcomp
from classification.test_compiled import COLUMNS, classifier, rows_of
from semcomp_platform import predict
from semcomp_platform.batch.prediction import job
from semcomp_platform.batch.prediction.answers import answered
from semcomp_platform.batch.prediction.columns import PredictionColumns
from semcomp_platform.batch.prediction.rows import example, predict_rows
from semcomp_platform.data.tables import delimited
from semcomp_platform.runtime import cluster
from support.odd_texts import odd_texts

TEXTS = [*odd_texts(60), None, " ", "no " * 90, "unreadable"]


def assert_same_columns(model, rows, threshold=None, top=None):
    model.precision = "int16"
    added, counts, expected_counts = PredictionColumns.like(example(model), top), Counter(), Counter()
    found = answered(model, rows, threshold, added, counts)
    expected = added.table(predict_rows(model, rows, threshold, expected_counts))
    assert found.schema == expected.schema and found.to_pylist() == expected.to_pylist()
    assert counts == expected_counts
    return counts


@pytest.mark.parametrize(
    ("kind", "threshold", "top"),
    [("class", "middling", 3), ("labels", None, 2), ("labels", 0.6, None), ("number", None, None)],
)
def test_each_kind_of_target(kind, threshold, top):
    model = classifier(kind, TEXTS[:30])
    model.tokenizer.max_tokens = 80
    model.unreadable = lambda texts: ["It is odd." if tokens == ["unreadable"] else None for tokens in texts]
    if threshold == "middling":
        tokens = [tokens for text in TEXTS[:60] if (tokens := model.tokenizer(text)[0])]
        threshold = fmean(sorted(max(one["probabilities"].values()) for one in model.predict_tokens(tokens))[20:22])
    counts = assert_same_columns(model, [(text,) for text in TEXTS], threshold, top)
    assert counts["blank"] >= 2 and counts["cut"] and counts["unreadable"] == 1
    assert 1 < counts["declined"] < 60 if kind == "class" else counts["declined"] == 1


def test_a_row_with_a_faulty_cell_has_its_reason():
    model, rows = classifier("class", rows_of(12, 0), COLUMNS), rows_of(4, 1)
    rows[2]["seats"] = "many"
    cells = [tuple(None if row[name] is None else str(row[name]) for name in COLUMNS.names) for row in rows]
    assert assert_same_columns(model, cells)["bad"] == 1


def test_threads_label_a_table_in_order(tmp_path, monkeypatch):
    texts = [f"the film number {number} is {word}" for number in range(9) for word in ("good", "dull")]
    classifier("class", texts).save(folder := tmp_path / "model")
    (source := tmp_path / "t.csv").write_text("\n".join(["text", *texts]))
    monkeypatch.setattr(cluster, "SMALL_ROWS", 4)
    monkeypatch.setattr(delimited, "CHUNK_ROWS", 4)
    threads = []
    monkeypatch.setattr(job, "answered", lambda *given: threads.append(threading.current_thread()) or answered(*given))
    monkeypatch.setattr(job, "predict_rows", None)
    table = predict(folder, source)
    assert len(threads) == 5 and threading.main_thread() not in threads
    assert table["predicted_label"].to_pylist() == [one["label"] for one in semcomp.load(folder).predict(texts)]
