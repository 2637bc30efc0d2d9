"""A model reads a table by the columns that it learned from."""

import csv

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import semcomp
from semcomp import UserError
from semcomp_platform import embed, predict, run
from support.command import Command
from support.pairs import BAD, GOOD
from support.sets import sentences
from support.untrained import untrained

TEXTS = ["good film", "awful", "it is funny", "dull and bad"]
OTHERS = TEXTS[::-1]
TINY = {"words.size": 4, "train.max_steps": 1}


def write_csv(path, **columns):
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def learned(recipe, folder, table, **columns):
    settings = TINY | {f"corpus.{key}": name for key, name in columns.items()}
    return run(recipe, folder / "run", source=table, vectors="none", settings=settings, progress=False)


@pytest.fixture(scope="module")
def labelled():
    good, bad = sentences(GOOD), sentences(BAD)
    return {"body": [*good, *bad], "mood": ["good"] * len(good) + ["bad"] * len(bad)}


@pytest.fixture(scope="module")
def of_body(labelled, tmp_path_factory):
    return learned("table/average", tmp_path_factory.mktemp("body"), labelled, text="body", label="mood")


def confidences(model, items):
    return pytest.approx([max(result["probabilities"].values()) for result in model.predict(items)], abs=1e-6)


def vectors_in(folder):
    return np.array(pq.read_table(folder)["embedding"].to_pylist())


def test_predict_reads_the_models_column_beside_one_named_text(of_body, tmp_path):
    table, expected = write_csv(tmp_path / "t.csv", text=OTHERS, Body=TEXTS), confidences(of_body.model, TEXTS)
    assert [one["text"] for one in Command().json("predict", of_body.folder, "--source", table)["predictions"]] == TEXTS
    for source in (table, pd.read_csv(table), {"body": TEXTS}, {"text": TEXTS}, TEXTS):
        assert list(np.asarray(predict(of_body, source)["confidence"])) == expected
    assert predict(of_body.model, table)["confidence"].to_pylist() == expected
    assert predict(of_body, table, column="text")["confidence"].to_pylist() == confidences(of_body.model, OTHERS)
    with pytest.raises(UserError, match="no column 'body'"):
        predict(of_body, {"subject": TEXTS})


def test_embed_reads_the_models_column(of_body, tmp_path):
    (tmp_path / "lines.txt").write_text("\n".join(TEXTS))
    for index, source in enumerate([{"text": OTHERS, "body": TEXTS}, TEXTS, tmp_path / "lines.txt"]):
        embed(of_body, source, tmp_path / f"{index}")
        np.testing.assert_allclose(vectors_in(tmp_path / f"{index}"), of_body.model.encode(TEXTS), atol=1e-6)


def test_a_cell_that_names_the_column_is_never_taken_for_the_header(of_body, tmp_path):
    for columns in ({"text": TEXTS, "part": ["door", "body"] * 2}, {"body": TEXTS, "kind": ["mail", "text"] * 2}):
        table = write_csv(tmp_path / "t.csv", **columns)
        assert predict(of_body, table)["confidence"].to_pylist() == confidences(of_body.model, TEXTS)


def test_a_model_of_pairs_remembers_both_columns_and_their_order(labelled, tmp_path):
    table = {"claim": labelled["body"], "fact": labelled["body"][::-1], "label": labelled["mood"]}
    made = learned("table/pairs", tmp_path, table, first="fact", second="claim")
    pairs = list(zip(TEXTS, OTHERS, strict=True))
    for source in ({"claim": OTHERS, "fact": TEXTS, "sentence1": OTHERS, "sentence2": OTHERS}, pairs):
        assert predict(made, source)["confidence"].to_pylist() == confidences(made.model, pairs)


@pytest.mark.parametrize(
    ("corpus", "passages", "title"),
    [
        ({"name": "documents", "text": "body", "title": "headline"}, True, "headline"),
        ({"name": "documents", "text": "body", "title": "headline"}, False, "headline"),
        ({"name": "query-pairs", "document": "body", "title": "title"}, True, "title"),
        ({"name": "documents", "text": "body", "title": "title"}, False, None),
        ({"name": "documents", "text": "body", "title": None}, True, None),
    ],
)
def test_embed_reads_the_titles_that_the_model_learned_with(corpus, passages, title, of_body, tmp_path):
    (model := untrained()).about = {"data": of_body.model.about["data"] | {"corpus": corpus}}
    model.save(tmp_path / "model")
    table = {"text": OTHERS, "body": TEXTS, "headline": ["good"] * 4, "title": ["bad"] * 4}
    embed(tmp_path / "model", table, tmp_path / "vectors", passages=passages)
    texts = [f"{table[title][0]}\n{text}" if title else text for text in TEXTS]
    np.testing.assert_allclose(vectors_in(tmp_path / "vectors"), semcomp.load(tmp_path / "model").encode(texts), 1e-5)
