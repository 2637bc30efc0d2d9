import csv
import datetime
import json

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

import semcomp
from semcomp.io.files import MAX_LINE
from semcomp.io.shards import write_arrow
from semcomp.serialization.reference import find_model
from semcomp_platform.batch.vectors import EmbedPart
from semcomp_platform.data.tables import delimited

TEXTS = ["The film is not good.", "NA", "007", 'Slow, but "fun"\nin the end', "=1+1", "very " * 600]


def write_csv(path, texts):
    with path.open("w", newline="") as stream:
        csv.writer(stream, delimiter=";").writerows([("id", "Text"), *((f"00{i}", t) for i, t in enumerate(texts))])
    return path


@pytest.mark.slow
@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.filterwarnings("ignore:1 of the texts")
def test_a_csv_gets_the_vectors_of_encode_and_a_rerun_fills_in_missing_parts(cli, trained, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_ROWS", 3)
    command = ["embed", trained, write_csv(tmp_path / "t.csv", [" ", *TEXTS]), tmp_path / "out"]
    counts = cli.json(*command, "--ray")
    assert (counts["rows"], counts["blank"], counts["cut"]) == (7, 1, 1)
    table = pq.read_table(tmp_path / "out").to_pydict()
    assert list(table) == ["id", "Text", "embedding"] and table["id"][:2] == ["000", "001"]
    assert table["Text"] == [" ", *TEXTS] and table["embedding"][0] is None
    np.testing.assert_allclose(table["embedding"][1:], semcomp.load(trained).encode(TEXTS), atol=1e-6)
    assert pl.read_parquet(tmp_path / "out").schema["embedding"] == pl.List(pl.Float32)

    first, second, _ = sorted((tmp_path / "out").iterdir())
    written = first.stat().st_mtime_ns
    second.unlink()
    assert cli.json(*command) == counts and pq.read_table(tmp_path / "out").to_pydict() == table
    assert first.stat().st_mtime_ns == written
    write_csv(tmp_path / "t.csv", TEXTS)
    assert "does not come from this model and input" in cli.refusal(*command)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "out.bad-rows.jsonl", "t.csv"]


def test_each_line_of_a_text_file_is_a_row(cli, trained, tmp_path):
    (tmp_path / "t.txt").write_bytes('text\r\n\r\n"café, ok\r\n'.encode("cp1252"))
    assert "line 3" in cli.refusal("embed", trained, tmp_path / "t.txt", tmp_path / "out")
    cli.json("embed", trained, tmp_path / "t.txt", tmp_path / "out", "--encoding", "cp1252")
    table = pl.read_parquet(tmp_path / "out")
    assert table["text"].to_list() == ["text", "", '"café, ok']
    assert table["embedding"].is_null().to_list() == [False, True, False]


def test_other_columns_keep_their_types(cli, trained, tmp_path):
    table = pl.DataFrame({"body": ["good", None], "day": [datetime.date(2020, 1, 2), None], "tags": [[1], []]})
    table.write_parquet(tmp_path / "t.parquet")
    command = ["embed", trained, tmp_path / "t.parquet", tmp_path / "out"]
    assert "--column" in cli.refusal(*command)
    assert "not text" in cli.refusal(*command, "--column", "tags")
    assert cli.json(*command, "--column", "body")["blank"] == 1
    assert pl.read_parquet(tmp_path / "out").drop("embedding").equals(table)


def test_nothing_of_the_users_is_overwritten(cli, trained, tmp_path):
    (tmp_path / "t.jsonl").write_text('{"text": "good", "embedding": [1]}\n')
    assert "'embedding' already" in cli.refusal("embed", trained, tmp_path / "t.jsonl", tmp_path / "out")
    source = write_csv(tmp_path / "t.csv", ["good"])
    for output in (source, tmp_path, tmp_path / "t.jsonl"):
        assert "OUTPUT" in cli.refusal("embed", trained, source, output)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["t.csv", "t.jsonl"]


BAD_ROWS = {
    "t.csv": (b"id,text\n", b"%d,good\n", [b"7,too,many\n", b"8\n", b"9,a,,b\n", b'10,"a",b\n']),
    "t.jsonl": (b"\n", b'{"id": "%d", "text": "good"}\n', [b'{"text": \n', b'{"text": []}\n', b"7\n", b'"a"\n']),
}


@pytest.mark.parametrize("name", BAD_ROWS)
def test_bad_rows_keep_their_places_and_are_counted_and_listed(cli, trained, tmp_path, name):
    header, good, bad = BAD_ROWS[name]
    lines = [header, *(good % number for number in range(40))]
    for index, line in enumerate(bad):
        lines.insert(4 + 5 * index, line)
    (tmp_path / name).write_bytes(b"".join(lines))
    result = cli.json("embed", trained, tmp_path / name, tmp_path / "out")
    assert (result["rows"], result["bad"], result["blank"]) == (44, 4, 0)
    assert pl.read_ndjson(result["bad_rows"]).select("row", "line").rows() == [(4, 5), (9, 10), (14, 15), (19, 20)]
    ids = pl.read_parquet(tmp_path / "out")["id"]
    assert ids.drop_nulls().to_list() == list(map(str, range(40)))
    assert ids.is_null().arg_true().to_list() == [3, 8, 13, 18]


def test_a_bad_line_keeps_its_place_and_a_rerun_lists_it_again(cli, trained, tmp_path):
    (tmp_path / "t.txt").write_bytes(b"good\n" * 20 + b"a\0b\n\n" + b"x" * (MAX_LINE + 9) + b"\nbad\n")
    for _ in range(2):
        result = cli.json("embed", trained, tmp_path / "t.txt", tmp_path / "out", "--workers=1")
        assert (result["rows"], result["bad"], result["blank"]) == (24, 1, 1)
        listed = [json.loads(line) for line in (tmp_path / "out.bad-rows.jsonl").read_text().splitlines()]
        assert [(entry.get("line"), entry.get("row")) for entry in listed] == [(23, 23), (None, 22)]
    assert pl.read_parquet(tmp_path / "out")["text"].to_list()[19:] == ["good", "a\0b", "", None, "bad"]


@pytest.mark.slow
def test_more_workers_than_the_cluster_has_are_refused(cli, ray_cluster, trained, tmp_path):
    (tmp_path / "t.txt").write_text("good\n")
    assert "GPUs" in cli.refusal("embed", trained, tmp_path / "t.txt", tmp_path / "more", "--workers=9999")


def test_a_text_that_the_model_fails_on_costs_only_its_own_vector(trained, tmp_path, monkeypatch):
    work = EmbedPart(find_model(trained), "cpu", "text", "")
    codes = work.model.parser._codes
    monkeypatch.setattr(work.model.parser, "_codes", lambda words: 1 / 0 if "poison" in words else codes(words))
    write_arrow(pa.table({"text": ["good", "poison", "bad", "not bad"]}), tmp_path / "rows")
    record = work((tmp_path / "rows", tmp_path / "part.parquet"))
    assert record["counts"]["bad"] == 1 and list(record["unembedded"].values()) == [[1]]
    vectors = pq.read_table(tmp_path / "part.parquet")["embedding"].to_pylist()
    assert vectors.pop(1) is None
    np.testing.assert_allclose(vectors, work.model.encode(["good", "bad", "not bad"]), atol=1e-6)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.slow
def test_run_and_embed_on_a_gpu(cli, ray_cluster, tmp_path):
    cli.json("run", "synthetic/tree-lstm", "--out", tmp_path / "run", "--gpus-per-worker=1", "--set", "train.epochs=1")
    cli.json(
        "embed", tmp_path / "run", write_csv(tmp_path / "t.csv", TEXTS[:5]), tmp_path / "out", "--gpus-per-worker=0.5"
    )
    vectors = pq.read_table(tmp_path / "out")["embedding"].to_pylist()
    np.testing.assert_allclose(vectors, semcomp.load(tmp_path / "run").encode(TEXTS[:5]), atol=1e-4)


def test_a_sentence_transformers_model_can_stand_as_the_model(cli, transformer, tmp_path):
    folder, model = transformer
    texts = ["not good", "", "a long one " * 20]
    (tmp_path / "texts.txt").write_text("".join(f"{text}\n" for text in texts))
    result = cli.json("embed", folder, tmp_path / "texts.txt", tmp_path / "out")
    first, blank, last = pq.read_table(tmp_path / "out")["embedding"].to_pylist()
    assert (result["blank"], result["cut"], blank) == (1, 1, None)
    np.testing.assert_allclose([first, last], model.encode(texts[::2]), atol=1e-5)
    assert "embed, evaluate or serve" in cli.refusal("predict", folder, "good")
