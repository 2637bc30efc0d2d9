import functools
import hashlib
import http.server
import json
import shutil
import threading

import pyarrow as pa
import pytest

from semcomp import UserError
from semcomp.io.shards import Shards
from semcomp_platform.corpora import prepare as preparing
from semcomp_platform.corpora.prepare import prepare
from semcomp_platform.corpora.public.sst import SST
from semcomp_platform.data.sources import directory
from semcomp_platform.data.sources.directory import find_vectors
from semcomp_platform.data.sources.downloads import Download
from support.samples import SHARED_DATA, needs_sst, write_table, write_trees


def rows_of(shards, split="all"):
    return [row for table in shards.split(split).tables() for row in table.to_pylist()]


@needs_sst
@pytest.mark.slow
def test_sst_has_its_published_sizes(cluster):
    shards = prepare(cluster, "sst", SHARED_DATA / "sst")
    assert shards.rows == {"train": 8544, "dev": 1101, "test": 2210}
    assert [sum(len(row["left"]) for row in rows_of(shards, s)) for s in shards.rows] == [318_582, 41_447, 82_600]
    assert rows_of(prepare(cluster, "sst", SHARED_DATA / "sst/trees")) == rows_of(shards)


@needs_sst
@pytest.mark.slow
def test_binary_sst_drops_neutral_roots_and_unlabels_neutral_phrases(cluster):
    shards = prepare(cluster, "sst-binary", SHARED_DATA / "sst")
    assert shards.rows == {"train": 6920, "dev": 872, "test": 1821}
    assert shards.manifest["splits"]["dev"]["dropped"] == {"neutral root": 229}
    assert {label for row in rows_of(shards, "dev") for label in row["phrase_labels"]} == {"negative", "positive", None}


def test_shards_are_mapped_and_described_by_their_manifest(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(preparing, "SHARD_ROWS", 40)
    printed = cli.json("prepare", "sst", "--source", write_trees(tmp_path / "trees"), "--out", tmp_path / "shards")
    shards = Shards(tmp_path / "shards")
    assert printed["rows"] == shards.rows == {"train": 96, "dev": 12, "test": 12}
    assert shards.split("train").rows == [40, 40, 16]
    assert shards.manifest["format_version"] == 2 and shards.manifest["schema"]["left"] == "list<item: int32>"
    assert len(list(shards.folder.iterdir())) == 6
    before = pa.total_allocated_bytes()
    tables = list(shards.split("all").tables())
    assert sum(map(len, tables)) == 120 and pa.total_allocated_bytes() <= before


def test_shards_are_reused_until_something_changes(cluster, tmp_path):
    source, out = write_trees(tmp_path / "trees"), tmp_path / "shards"

    def written(**options):
        return (prepare(cluster, "sst", source, out, **options).folder / "manifest.json").stat().st_mtime_ns

    first = written()
    (source / "dev.txt").touch()
    assert written() == first
    (source / "dev.txt").write_text("(3 good)\n")
    assert (second := written()) != first and Shards(out).rows["dev"] == 1
    (out / "dev-00000.arrow").write_bytes(b"cut")
    assert (third := written()) != second and rows_of(Shards(out), "dev")[0]["tokens"] == ["good"]
    assert written(tokenizer={"name": "treebank", "max_tokens": 9}) != third


@pytest.mark.parametrize("bad", ["(())", "(2 (2 a)", "(7 seven)"])
def test_a_failure_names_the_line_and_leaves_the_old_shards_whole(cli, tmp_path, bad):
    source, out = write_trees(tmp_path / "trees"), tmp_path / "shards"
    cli.json("prepare", "sst", "--source", source, "--out", out)
    (source / "test.txt").write_text(f"(3 good)\n{bad}\n")
    assert "test.txt, line 2" in cli.refusal("prepare", "sst", "--source", source, "--out", out)
    assert Shards(out).whole() and Shards(out).rows["test"] == 12
    assert sorted(path.name for path in tmp_path.iterdir()) == ["shards", "trees"]


def test_a_folder_of_other_files_is_not_replaced(cli, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "notes.txt" in cli.refusal("prepare", "synthetic", "--out", tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_table_is_split_with_copies_together_and_its_losses_counted(cluster, tmp_path):
    texts = [f"text number {index}" for index in range(100)]
    rows = [f"{text},Good" for text in texts] + [f"{text.upper()},good " for text in texts[:50]]
    rows += [" ,Good", "unlabelled,", "long " * 600 + ",-1.0", "short,-1"]
    (tmp_path / "t.csv").write_text("\n".join(["text,label", *rows]))
    shards = prepare(cluster, "table", tmp_path / "t.csv")
    assert shards.manifest["labels"] == ["-1", "Good"] and sum(shards.rows.values()) == 152
    assert 15 <= shards.rows["dev"] <= 18 and 15 <= shards.rows["test"] <= 18
    homes = {(row["text"].lower(), split) for split in shards.rows for row in rows_of(shards, split)}
    assert len(homes) == 102
    splits = shards.manifest["splits"].values()
    assert sorted(item for split in splits for item in split["dropped"].items()) == [("blank text", 1), ("no label", 1)]
    assert sum(split["cut"] for split in splits) == 1


def test_given_splits_are_kept(cli, tmp_path):
    rows = [{"body": f"text {i}", "y": i % 2, "Split": ["train", "Validation", "test"][i % 3]} for i in range(9)]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    names = ["--set", "corpus.text=body", "--set", "corpus.label=y"]
    assert "corpus.text=NAME" in cli.refusal("prepare", "table", "--source", tmp_path / "t.jsonl")
    shards = Shards(tmp_path / cli.json("prepare", "table", "--source", tmp_path / "t.jsonl", *names)["folder"])
    assert [row["text"] for row in rows_of(shards, "dev")] == ["text 1", "text 4", "text 7"]

    (tmp_path / "folder").mkdir()
    write_table(tmp_path / "folder/Train.csv", 100), write_table(tmp_path / "folder/test.csv", 30)
    rows = cli.json("prepare", "table", "--source", tmp_path / "folder")["rows"]
    # Dev's last text may bring its near copies.
    assert rows["test"] == 30 and rows["train"] + rows["dev"] == 100 and 10 <= rows["dev"] < 20


def test_a_column_of_ids_is_no_label(cli, tmp_path):
    (tmp_path / "t.csv").write_text("text,label\n" + "".join(f"a,{index}\n" for index in range(1001)))
    assert "over 1,000 different" in cli.refusal("prepare", "table", "--source", tmp_path / "t.csv")


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serves a file on loopback, and gives its `Download`."""
    monkeypatch.setenv("SEMCOMP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        yield lambda name: Download(f"{address}/{name}", hashlib.sha256((tmp_path / name).read_bytes()).hexdigest())
        server.shutdown()


def test_a_corpus_that_is_not_at_hand_is_downloaded_once(cluster, publish, tmp_path, monkeypatch):
    write_trees(tmp_path / "data/sst/trees")
    shutil.make_archive(tmp_path / "sst", "zip", tmp_path / "data/sst")
    monkeypatch.setattr(SST, "download", publish("sst.zip"))
    downloaded = rows_of(prepare(cluster, "sst"))
    (tmp_path / "sst.zip").unlink()
    assert len(downloaded) == 120 and rows_of(prepare(cluster, "sst")) == downloaded

    shutil.rmtree(tmp_path / "cache")
    with pytest.raises(UserError, match=r"could not be downloaded.*--source"):
        prepare(cluster, "sst")
    monkeypatch.setenv("SEMCOMP_DATA", str(tmp_path / "data"))
    assert rows_of(prepare(cluster, "sst")) == downloaded


def test_glove_is_downloaded_only_when_asked_for_and_is_checked(publish, tmp_path, monkeypatch):
    (tmp_path / "glove.txt").write_text("good 1 2\n")
    monkeypatch.setattr(directory, "GLOVE", publish("glove.txt"))
    assert find_vectors("auto") is None
    (tmp_path / "glove.txt").write_text("good 1 3\n")
    with pytest.raises(UserError, match="checksum"):
        find_vectors("glove")
    (tmp_path / "glove.txt").write_text("good 1 2\n")
    assert find_vectors("glove").read_text() == "good 1 2\n"
