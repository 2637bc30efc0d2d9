import csv
import datetime

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest

import semcomp
from semcomp_platform.tables import delimited

TEXTS = ["The film is not good.", "NA", "007", 'Slow, but "fun"\nin the end', "=1+1", "very " * 600]


def write_csv(path, texts):
    with path.open("w", newline="") as stream:
        csv.writer(stream, delimiter=";").writerows([("id", "Text"), *((f"00{i}", t) for i, t in enumerate(texts))])
    return path


@pytest.mark.filterwarnings("ignore:1 of the texts")
def test_a_csv_gets_the_vectors_of_encode_and_a_rerun_fills_in_missing_parts(cli, trained, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_ROWS", 3)
    command = ["embed", trained, write_csv(tmp_path / "t.csv", [" ", *TEXTS]), tmp_path / "out"]
    counts = cli.json(*command)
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
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "t.csv"]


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
