"""A table on a store gives what its copy on a disk gives, and is never downloaded."""

import json
import shutil
import uuid

import polars as pl
import pyarrow.parquet as pq
import pytest

from semcomp import UserError
from semcomp.io.paths import RemotePath, as_path, sizes
from semcomp.io.shards import read_shard
from semcomp_platform.corpora import prepare
from semcomp_platform.corpora.tables import stored_table
from semcomp_platform.data.stored import StoredFiles


def rows(start, stop):
    numbers = range(start, stop)
    texts = [f"the film {n} is {'not ' * (n % 3)}good" for n in numbers]
    return pl.DataFrame({"id": numbers, "text": texts, "label": [("Yes", "no", "yes", "NA")[n % 4] for n in numbers]})


def parquet(folder):
    rows(0, 130).write_parquet(folder / "part-0.parquet", row_group_size=30)
    rows(0, 0).write_parquet(folder / "part-1.parquet")
    rows(130, 200).with_columns(stars=3).rename({"text": "Text"}).write_parquet(folder / "part-2.parquet")


def partitions(folder):
    split = pl.when(pl.col("id") < 160).then(pl.lit("train")).otherwise(pl.lit("test"))
    rows(0, 200).with_columns(split=split).write_parquet(folder, partition_by="split")


def csv(folder):
    for index in range(4):
        rows(50 * index, 50 * index + 50).write_csv(folder / f"part-{index}.csv", separator=",;"[index % 2])


def json_lines(folder):
    rows(0, 150).write_ndjson(folder / "train.jsonl")
    rows(150, 200).write_ndjson(folder / "test.jsonl")


@pytest.fixture
def store(monkeypatch):
    def refuse(path, target):
        raise AssertionError(f"{path} was downloaded.")

    monkeypatch.setattr(RemotePath, "download", refuse)
    monkeypatch.setattr("semcomp_platform.batch.inputs.stored.CHUNK_ROWS", 45)
    monkeypatch.setattr(stored_table, "PIECE_ROWS", 50)
    monkeypatch.setattr(prepare, "SHARD_ROWS", 64)
    return as_path(f"mock:///{uuid.uuid4().hex}")


def both(write, store, tmp_path):
    (local := tmp_path / "rows").mkdir()
    write(local)
    for file in sizes(local):
        (target := store / "rows" / file.relative_to(local)).parent.call(lambda fs, path: fs.create_dir(path))
        target.upload(file)
    return local, store / "rows"


every_layout = pytest.mark.parametrize("write", [parquet, partitions, csv, json_lines])


@every_layout
def test_the_same_vectors(cli, write, store, tmp_path):
    for source, out in zip(both(write, store, tmp_path), ("near", "far"), strict=True):
        assert cli.json("embed", "starter-embed", source, tmp_path / out)["rows"] == 200
    assert pq.read_table(tmp_path / "far").equals(pq.read_table(tmp_path / "near"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["far", "near", "rows"]


@every_layout
@pytest.mark.parametrize("corpus", ["table", "sentences"])
def test_the_same_shards(cli, corpus, write, store, tmp_path):
    for source, out in zip(both(write, store, tmp_path), ("near", "far"), strict=True):
        cli.json("prepare", corpus, "--source", source, "--out", tmp_path / out)
    near, far = (json.loads((tmp_path / out / "manifest.json").read_text()) for out in ("near", "far"))
    assert far["fingerprint"] == near["fingerprint"] and far["splits"] == near["splits"]
    assert len(shards := list((tmp_path / "near").glob("*.arrow"))) > 2
    assert all(read_shard(tmp_path / "far" / shard.name).equals(read_shard(shard)) for shard in shards)
    assert len(list((tmp_path / "far").iterdir())) == len(shards) + 1


def test_the_same_bad_rows(cli, store, tmp_path):
    def spoiled(folder):
        json_lines(folder)
        with (folder / "train.jsonl").open("a") as lines:
            lines.write('{"text": broken\n{"text": " "}\n')

    local, remote = both(spoiled, store, tmp_path)
    near, far = (cli.json("embed", "starter", one, tmp_path / out) for one, out in ((local, "a"), (remote, "b")))
    listed, expected = (tmp_path / f"{out}.bad-rows.jsonl" for out in "ba")
    assert far["rows"] == near["rows"] and listed.read_text() == expected.read_text() != ""
    assert "train.jsonl, line 151" in cli.refusal("prepare", "table", "--source", remote)


def test_only_missing_parts_are_made_again(cli, store, tmp_path):
    _, source = both(parquet, store, tmp_path)
    cli.json("embed", "starter-embed", source, out := tmp_path / "out")
    whole, parts = pq.read_table(shutil.copytree(out, tmp_path / "whole")), sorted(out.glob("part-*"))
    parts.pop(2).unlink()
    times = [part.stat().st_mtime_ns for part in parts]
    cli.json("embed", "starter-embed", source, out)
    assert len(parts) == 4 and times == [part.stat().st_mtime_ns for part in parts] and pq.read_table(out).equals(whole)


def test_a_file_that_changes_on_the_way_is_named(cluster, store, tmp_path):
    _, source = both(csv, store, tmp_path)
    (files := StoredFiles(cluster, source, sizes(source))).require_unchanged()
    (source / "part-2.csv").write_bytes(b"text\nanother\n")
    with pytest.raises(UserError, match=r"part-2\.csv changed"):
        files.require_unchanged()


def test_what_is_not_there_is_named(cli, store, tmp_path):
    _, source = both(csv, store, tmp_path)
    assert "does not exist" in cli.refusal("embed", "starter", source / "none.csv", tmp_path / "out")
    assert "No file matches" in cli.refusal("prepare", "table", "--source", source / "*.tsv")
    assert "part-0.csv" in cli.refusal("embed", "starter", source, tmp_path / "out", "--column=body")
