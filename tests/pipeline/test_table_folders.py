"""The one rule for folders, globs and splits, through every command that takes a table."""

import pyarrow.parquet as pq
import pytest

from semcomp.io.paths import as_path, sizes
from semcomp.io.shards import Shards
from semcomp_platform.data.sources.directory import existing_tables
from semcomp_platform.data.tables import read_table
from support.tables import write_folder, write_rows

CUT = "cut"
"""A file whose rows are spread over all three splits."""

LAYOUTS = {
    "prefixed": {"imdb-train.parquet": "train", "imdb-test.parquet": "test", "imdb-unsupervised.parquet": None},
    "shards": {
        "README.md": None,
        "dataset_infos.json": None,
        "data/train-00000-of-00002-0a1b2c3d4e5f6a7b.parquet": "train",
        "data/train-00001-of-00002-ffeeddccbbaa9988.parquet": "train",
        "data/validation-00000-of-00001.parquet": "dev",
        "data/test-00000-of-00001.parquet": "test",
    },
    "converted": {
        "plain_text/partial-train/0000.parquet": "train",
        "plain_text/test/0000.parquet": "test",
        "plain_text/unsupervised/0000.parquet": None,
    },
    "train alone": {"data/train-00000-of-00001.parquet": CUT},
    "spark": {
        "part-0.snappy.parquet": CUT,
        "_SUCCESS": None,
        ".part-0.snappy.parquet.crc": None,
        "_temporary/0/part-0.parquet": None,
        ".ipynb_checkpoints/part-0-checkpoint.parquet": None,
    },
    "hive": {"split=train/y=1/0.parquet": "train", "split=test/y=1/0.parquet": "test", "split=unsupervised/0.pq": None},
    "hive of CSVs": {"subset=train/0.csv": "train", "subset=val/0.csv": "dev", "subset=test/0.csv": "test"},
    "a partition is no split": {"topic=test/0.parquet": CUT, "topic=food/0.parquet": CUT},
    "suffixes": {"a.parquet": CUT, "c.pq": CUT, "D.PARQUET": CUT, "c.csv": None},
    "CSVs": {"latest.csv": CUT, "contest.csv": CUT, "notes.txt": None, "~$latest.xlsx": None},
    "kaggle": {"train.csv": "train", "test.jsonl": "test", "sample_submission.csv": None, "backup/train.csv": None},
    "joined words": {"imdbTrain.csv": "train", "testset.csv": "test", "dev2020.csv": "dev"},
}


def homes(result):
    """From each file to the splits that have its rows."""
    shards, found = Shards(result["folder"]), {}
    for split in shards.rows:
        for text in (text for table in shards.split(split).tables() for text in table["text"].to_pylist()):
            found.setdefault(text.split()[-1], set()).add(split)
    return found


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_file_is_in_its_split_or_skipped_and_is_named(cli, tmp_path, name):
    files = LAYOUTS[name]
    command = ["prepare", "table", "--source", write_folder(tmp_path, " ".join(files), labels=(0, 1) * 40)]
    training = {"train"} if "dev" in files.values() else {"train", "dev"}
    meant = {CUT: {"train", "dev", "test"}, "train": training, "dev": {"dev"}, "test": {"test"}}
    assert homes(cli.json(*command)) == {file: meant[split] for file, split in files.items() if split}
    reading, _, skipped = cli(*command).stderr.partition("Skipped")
    for file, split in files.items():
        assert file in reading if split else (file.partition("/")[0] if file[0] in "._" else file) in skipped


UNCLEAR = {
    "train.csv test.csv train_old.csv test_predictions.csv": "unclear which of",
    "train.csv train(1).csv": "train(1).csv, train.csv",
    "train_v1.csv train_v2.csv": "unclear which of",
    "train.csv dev.csv validation.csv": "is the dev split",
    "train.csv test_predictions.csv": "whether test_predictions.csv is the test split",
    "train.csv train.parquet": "a split in several formats",
    "a.csv b.jsonl": "several formats",
    "a.parquet b.csv": "several formats (a.parquet, b.csv)",
    "a.csv a.csv.gz": "keep one copy",
    "en/train.parquet fr/train.parquet": "several configs, each with a train split (en, fr)",
    "train/a.csv train/test.csv": "named for train and for test",
    "train_test.csv other.csv": "named for several splits",
    "notes.md": "holds no table (it has notes.md)",
    "0.parquet _delta_log/0.json": "Delta table",
}


@pytest.mark.parametrize("files", UNCLEAR)
def test_every_command_refuses_an_unclear_folder(cli, tmp_path, files):
    folder = write_folder(tmp_path / "in", files)
    for command in (
        ["prepare", "table", "--source", folder],
        ["prepare", "pairs", "--source", folder],
        ["embed", "starter", folder, tmp_path / "out"],
        ["evaluate", "starter", "--on", "labelled", "--source", folder],
    ):
        assert UNCLEAR[files] in cli.refusal(*command)


@pytest.mark.parametrize("files", ["reviews.csv test.csv", "cooking.csv dog-training.csv"])
def test_a_table_of_no_split_is_skipped_only_beside_a_whole_dataset(cli, tmp_path, files):
    folder = write_folder(tmp_path, files)
    assert "for no split" in cli.refusal("prepare", "table", "--source", folder)
    assert len(cli.json("predict", "starter", "--source", folder)["predictions"]) == 40


def test_a_glob_chooses_the_files_of_every_command(cli, tmp_path):
    folder = write_folder(tmp_path / "in [1]", "en/train.csv en/test.csv fr/train.csv fr/test.csv fr/_x.csv de/a.jsonl")
    glob = folder / "*/*.csv"
    found = homes(cli.json("prepare", "table", "--source", glob))
    assert found["en/test.csv"] == found["fr/test.csv"] == {"test"} and len(found) == 4
    assert (
        cli.json("run", "table/average", "--source", glob, "--out", tmp_path / "run", "--set=train.max_steps=1")[
            "test"
        ]["count"]
        == 40
    )
    assert cli.json("evaluate", "starter", "--on", "labelled", "--source", glob)["count"] == 40
    assert len(cli.json("predict", "starter", "--source", folder / "**/*.jsonl")["predictions"]) == 20
    assert cli.json("embed", "starter", glob, tmp_path / "out")["rows"] == 80
    assert "No file matches" in cli.refusal("prepare", "table", "--source", folder / "*.tsv")
    assert "another OUTPUT" in cli.refusal("embed", "starter", folder / "**/*", folder / "out")


def test_a_glob_on_a_store_copies_only_what_it_matches(tmp_path):
    store = as_path("mock:///")
    for name in ("globbed/a/1.csv", "globbed/b/2.csv", "globbed/b/3.jsonl"):
        (store / name).parent.call(lambda filesystem, path: filesystem.create_dir(path))
        (store / name).upload(write_rows(tmp_path / name))
    copy = existing_tables(store / "globbed/*/*.csv", "--source")
    assert sum(map(len, read_table(copy, {"text": ""}))) == 40 and len(sizes(copy.parent.parent)) == 2


def test_a_test_row_in_a_training_file_is_not_trained_on(cli, tmp_path):
    rows = [f"text {index},{index % 2},{'test' if index < 7 else ''}\n" for index in range(40)]
    (tmp_path / "train.csv").write_text("text,label,split\n" + "".join(rows))
    assert cli.json("prepare", "table", "--source", tmp_path)["rows"]["test"] == 7


def test_shards_are_made_again_when_files_change_splits(cli, tmp_path):
    write_rows(tmp_path / "a/train/0.parquet", (0, 1) * 20), write_rows(tmp_path / "a/test/1.parquet")
    assert cli.json("prepare", "table", "--source", tmp_path / "a")["rows"]["test"] == 20
    write_rows(tmp_path / "b/test/0.parquet", (0, 1) * 20), write_rows(tmp_path / "b/train/1.parquet")
    assert cli.json("prepare", "table", "--source", tmp_path / "b")["rows"]["test"] == 40


def test_files_are_embedded_together_with_all_of_their_columns(cli, tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.csv").write_text("text,id\ngood,007\n")
    (folder / "b.csv").write_text("note,Text\nx,bad\n1,2,3\n")
    assert "line 3, has 3 cells" in cli.refusal("embed", "starter", folder, tmp_path / "out")
    (folder / "c.csv").write_text("text\n" + "fine\n" * 8)
    result = cli.json("embed", "starter", folder, tmp_path / "out")
    rows = pq.read_table(tmp_path / "out").drop(["embedding"]).to_pylist()
    assert rows[:2] == [{"text": "good", "id": "007", "note": None}, {"text": "bad", "id": None, "note": "x"}]
    assert rows[2] == dict.fromkeys(rows[0]) and (result["rows"], result["bad"], result["blank"]) == (11, 1, 0)
    listed = (tmp_path / "out.bad-rows.jsonl").read_text()
    assert listed.startswith('{"row": 3, "line": 3') and "(in b.csv)" in listed

    (folder / "a.txt").write_text("text\n"), (folder / "b.txt").write_text("one\ntwo\n")
    assert cli.json("embed", "starter", folder / "*.txt", tmp_path / "lines")["rows"] == 3
