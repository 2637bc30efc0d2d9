"""`embed --passages`, and searching what it wrote."""

import datetime
import math
import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from Stemmer import Stemmer

import semcomp
from semcomp import UserError
from semcomp.features.bm25 import BM25
from semcomp.search import Index, exact, index, store
from semcomp.search.fusion import BM25_WEIGHT
from semcomp_platform import embed, search
from semcomp_platform.batch.inputs import reading
from support.search import documents

MANUAL = (Path(__file__).parents[2] / "docs/reference/embeddings.md").read_text()
BOOK = "The work takes an hour. " * 400 + "Only here is a walrus fed on clams. " * 40 + "Keep the receipt. " * 400
ROWS = [{key: row[key] for key in ("id", "title", "text")} for row in documents()]
ROWS[7:7] = [{"id": "book", "title": "A long book", "text": BOOK}, {"id": "blank", "title": None, "text": " "}]
QUERIES = ["How do I repair a violin?", "what does a walrus eat", "zorvak"]


@pytest.fixture(scope="module")
def vectors(adapted, tmp_path_factory):
    """In parts of 16 documents."""
    out, read = tmp_path_factory.mktemp("index") / "vectors", reading.read_arrow
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "read_arrow", lambda *given: in_sixteens(read(*given)))
        assert embed(adapted, ROWS, out, passages=True)["passages"] > len(ROWS) + 8
    return out


def in_sixteens(chunks):
    return (chunk[start : start + 16] for chunk in chunks for start in range(0, len(chunk), 16))


def z_scores(values):
    return (values - values.mean()) / (values.std() or 1)


def test_there_is_a_row_for_each_passage_in_one_dataset(adapted, vectors):
    rows = pq.read_table(vectors).to_pylist()
    assert len(list(vectors.iterdir())) == 4
    assert [{key: row[key] for key in ROWS[0]} for row in rows if row["passage_index"] == 0] == ROWS
    book = [row for row in rows if row["id"] == "book"]
    assert " ".join(row["passage"] for row in book) == BOOK.strip()
    assert [(row["passage_index"], row["text"]) for row in book[1:]] == [(i, None) for i in range(1, len(book))]
    expected = adapted.model.encode([f"A long book\n{row['passage']}" for row in book])
    np.testing.assert_allclose([row["embedding"] for row in book], expected, atol=1e-6)
    assert vectors.with_name("vectors.bad-rows.jsonl").read_text() == '{"row": 9, "reason": "Its text is blank."}\n'


@pytest.mark.parametrize("bm25", [False, True])
def test_results_are_those_of_comparing_everything_at_once(adapted, vectors, bm25, monkeypatch):
    monkeypatch.setattr(exact, "SCORE_CELLS", 2 * len(ROWS))
    monkeypatch.setattr(store, "KEPT_BYTES", 10_000)
    table = [row for row in pq.read_table(vectors).to_pylist() if row["embedding"]]
    each = adapted.model.similarity(QUERIES, np.array([row["embedding"] for row in table]))
    kept = [row for row in ROWS if row["id"] != "blank"]
    keywords = np.delete(BM25(f"{row['title'] or ''} {row['text']}" for row in ROWS).scores(QUERIES), 8, axis=1)
    for hits, own, words in zip(search(vectors, QUERIES, top=100, bm25=bm25), each, keywords, strict=True):
        cosines = np.array([max(own[[one["id"] == row["id"] for one in table]]) for row in kept])
        expected = z_scores(cosines) + BM25_WEIGHT * z_scores(words) if bm25 else cosines
        np.testing.assert_allclose([hit["score"] for hit in hits], sorted(expected, reverse=True), atol=1e-4)
        for hit in hits:
            assert hit["columns"] == ROWS[hit["row"] - 1]
            assert hit["score"] == pytest.approx(expected[kept.index(hit["columns"])], abs=1e-4)


def test_the_command_finds_a_passage_deep_in_a_long_document(cli, vectors):
    (hit,) = cli.json("search", vectors, "walrus clams", "--top=1", "--bm25")["results"]
    assert hit["columns"]["text"] == BOOK and "walrus" in hit["passage"] and len(hit["passage"]) <= 2000
    assert "row 8\n    id: book\n    title: A long book\n" in cli("search", vectors, "walrus clams").stdout


def test_bm25_follows_lucenes_formula():
    texts = ["Cats chase the cat", "A dog isn’t chased", "", "birds sing and birds fly high"]
    stems = [Counter(Stemmer("english").stemWords(own.split())) for own in ("cats chase cat", "dog isn chased", "")]
    stems.append(Counter(["bird", "bird", "sing", "fli", "high"]))
    mean = np.mean([own.total() for own in stems])

    def weight(term, own):
        held = sum(term in other for other in stems)
        saturated = own[term] / (own[term] + 1.5 * (0.25 + 0.75 * own.total() / mean))
        return math.log(1 + (4 - held + 0.5) / (held + 0.5)) * saturated

    expected = [[weight("cat", own) + weight("chase", own) for own in stems], [0] * 4, [0] * 4]
    np.testing.assert_allclose(BM25(texts).scores(["chasing cats", "the", "unicorn"]), expected, rtol=1e-5)
    assert not BM25(["a", "?"]).scores(["a cat"]).any()


def test_embeds_default_is_searched_too_and_any_cell_is_given_as_json(cli, tmp_path):
    rows = {
        "Body": ["a red apple", "a fast car\x1b[2J"],
        "day": [datetime.date(2020, 1, 2), None],
        "score": [math.nan, 1],
    }
    pq.write_table(pa.table(rows | {"raw": [b"\xff", b""], "title": ["cars", "cars"]}), tmp_path / "a.parquet")
    cli.json("embed", "starter-embed", tmp_path / "a.parquet", out := tmp_path / "out", "--column=body")
    assert pq.read_table(out).column_names == [*rows, "raw", "title", "embedding"]
    first, second = cli.json("search", out, "fruit")["results"]
    assert first["columns"] == {
        "Body": "a red apple",
        "day": "2020-01-02",
        "score": None,
        "raw": "/w==",
        "title": "cars",
    }
    (near,) = cli.json("neighbours", "starter-embed", out, "fruit", "--column=body")["neighbours"]
    assert [one["cosine"] for one in near] == pytest.approx([first["cosine"], second["score"]], abs=1e-6)
    assert "\x1b" not in cli("search", out, "fruit").stdout


@pytest.mark.parametrize("kind", [pa.string_view(), pa.dictionary(pa.int32(), pa.string())], ids=str)
def test_columns_of_any_type_are_repeated_and_returned(tmp_path, kind):
    texts = pa.array(["A cat sat. " * 400, None, "a dog"]).cast(kind)
    rows = pa.table({"text": texts, "tags": pa.array([["x"], [], ["z"]], pa.list_(pa.string_view()))})
    pq.write_table(rows, tmp_path / "a.parquet")
    embed("starter-embed", tmp_path / "a.parquet", out := tmp_path / "out", passages=True)
    # Each third of the long text is over 512 tokens, and is halved.
    assert pq.read_table(out)["tags"].to_pylist() == [*[["x"]] * 6, [], ["z"]]
    assert [hit["columns"] for hit in search(out, "dog", bm25=True)] == rows.to_pylist()[::-2]


def test_a_job_in_passages_resumes_and_an_unfinished_one_is_not_searched(adapted, vectors, tmp_path, monkeypatch):
    shutil.copytree(vectors, out := tmp_path / "vectors")
    (out / "part-00002-of-00004.parquet").unlink()
    with pytest.raises(UserError, match="has 3 of its 4 parts"):
        search(out, "kettle")
    with pytest.raises(UserError, match="does not come from this model and input"):
        embed(adapted, ROWS, out)
    stamps, read = {file: file.stat().st_mtime_ns for file in out.iterdir()}, reading.read_arrow
    monkeypatch.setattr(reading, "read_arrow", lambda *given: in_sixteens(read(*given)))
    embed(adapted, ROWS, out, passages=True)
    assert pq.read_table(out).equals(pq.read_table(vectors))
    assert stamps == {file: file.stat().st_mtime_ns for file in stamps}


def test_the_model_must_be_the_one_that_made_the_vectors(adapted, vectors, tmp_path):
    with pytest.raises(UserError, match="was not made by this model"):
        search(vectors, "kettle", model="starter-embed")
    embed(adapted.model, ["a kettle", "a violin"], out := tmp_path / "out")
    with pytest.raises(UserError, match=r"is gone .*give --model"):
        search(out, "violin")
    for model in (adapted, adapted.model):
        assert search(out, "violin", top=1, model=model)[0]["row"] == 2


def test_queries_may_take_another_prefix_than_the_documents(transformer, tmp_path):
    (folder, theirs), texts = transformer, ["the film is good", "a dull plot"]
    embed(f"{folder}#prefix=very+", texts, out := tmp_path / "out")
    (hit,) = search(out, "good", top=1, model=f"{folder}#prefix=not+")
    cosines = theirs.similarity(theirs.encode(["not good"]), theirs.encode([f"very {text}" for text in texts]))
    assert hit["cosine"] == pytest.approx(float(cosines.max()), abs=1e-5)


def test_vectors_that_do_not_name_their_model_are_searched_with_it(tmp_path):
    embed("starter-embed", ["a red apple", "a fast car"], out := tmp_path / "out")
    table = pq.read_table(file := next(out.iterdir()))
    record = re.sub(rb', "model": .*', b', "format_version": 1}', table.schema.metadata[b"semcomp"])
    pq.write_table(table.replace_schema_metadata({"semcomp": record}), file)
    with pytest.raises(UserError, match="does not say which model"):
        Index(out)
    assert Index(out, semcomp.load("starter-embed")).search("automobile")[0]["row"] == 2


def test_mistakes_are_named(cli, adapted, vectors, tmp_path, monkeypatch):
    assert "holds no embeddings" in cli.refusal("search", tmp_path, "kettle")
    assert "is blank" in cli.refusal("search", vectors, " ")
    assert "use semcomp search" in cli.refusal("neighbours", adapted.folder, vectors, "kettle")
    with pytest.raises(UserError, match="top cannot be 0"):
        search(vectors, "kettle", top=0)
    with pytest.raises(UserError, match="column named 'passage' already"):
        embed(adapted, {"text": ["a"], "passage": ["b"]}, tmp_path / "a", passages=True)
    with pytest.raises(UserError, match=r"no column 'heading'.*--title"):
        embed(adapted, ROWS, tmp_path / "b", title="heading")
    monkeypatch.setattr(index, "MAX_VECTORS", len(ROWS))
    assert "with semcomp index" in cli.refusal("search", vectors, "kettle")


def test_the_manuals_vector_store_finds_what_exact_search_does(adapted, vectors, tmp_path, monkeypatch):
    shutil.copytree(vectors, tmp_path / "vectors")
    shutil.copytree(adapted.folder, tmp_path / "runs/search")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"## In a vector store\n.*?```python\n(.*?)```", MANUAL, re.DOTALL)[1], names := {})
    exact = search(vectors, names["query"], top=5)
    assert [row["id"] for row in names["found"]][:1] == [exact[0]["columns"]["id"]]
    assert 1 - names["found"][0]["_distance"] == pytest.approx(exact[0]["cosine"], abs=1e-4)
    assert names["table"].count_rows() == len(pq.read_table(vectors)) - 1
