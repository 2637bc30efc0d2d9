"""Labels that are missing, and labels that have names."""

import json

import pytest

import semcomp
import semcomp_platform
from release.stored import as_0_1_wrote_it
from semcomp_platform.corpora.tables.table import Table
from support.tables import write_folder, write_rows

NAMES = ["NA", "Europe"]
TINY = ["--set=words.size=4", "--set=train.max_steps=1"]


def dropped(result):
    return sum(split["dropped"].get("no label", 0) for split in result["splits"].values())


@pytest.mark.parametrize(
    ("train", "test", "labels", "lost"),
    [
        (["neg", "pos", "NA", "#N/A", "NULL", "nan", "<NA>", "\\N"], ["neg"], ["neg", "pos"], 60),
        (["0", "1", "None", "?"], ["1"], ["0", "1"], 20),
        (["favor", "none"], ["none"], ["favor", "none"], 0),
        (["0", "1"], ["-1"], ["0", "1"], 10),
        (["0", "1"], ["0", "-1.0"], ["0", "1"], 10),
        (["-1", "0", "1"], ["-1", "1"], ["-1", "0", "1"], 0),
        (["-1", "1"], ["-1", "1"], ["-1", "1"], 0),
        (["-1", "0", "1"], ["-1"], ["-1", "0", "1"], 10),
    ],
)
def test_missing_labels_are_dropped_and_counted(cli, tmp_path, train, test, labels, lost):
    write_rows(tmp_path / "train.csv", train * 10), write_rows(tmp_path / "test.csv", test * 10)
    result = cli.json("prepare", "table", "--source", tmp_path)
    assert result["labels"] == labels and dropped(result) == lost
    assert sum(result["label_counts"].values()) == sum(result["rows"].values()) == 10 * len(train + test) - lost


def test_labels_and_losses_are_printed_whether_or_not_shards_are_reused(cli, tmp_path):
    source = write_rows(tmp_path / "t.csv", ["EU"] * 30 + ["Asia"] * 20 + ["NA"] * 10)
    for _ in range(2):
        said = cli("prepare", "table", "--source", source).stderr
        assert "Labels: Asia (20), EU (30)." in said and said.count("NA (10)") == 1 and "corpus.missing" in said
    for setting, labels in {"[]": ["Asia", "EU", "NA"], "[asia, NULL]": ["EU", "NA"], "EU": ["Asia", "NA"]}.items():
        assert cli.json("prepare", "table", "--source", source, f"--set=corpus.missing={setting}")["labels"] == labels
    command = ["evaluate", "starter", "--on", "labelled", "--source", source]
    assert cli.json(*command)["count"] == 50 and "EU (30), Asia (20)" in cli(*command).stderr


def test_a_doubtful_class_stays_with_a_warning(cli, tmp_path):
    said = cli("prepare", "table", "--source", write_rows(tmp_path / "t.csv", ["pos", "pos.", "None"] * 10)).stderr
    assert "pos (20)" in said and "'None' is taken as a class" in said and "None (10)" in said


def test_a_dev_split_with_no_labels_is_cut_from_training(cli, tmp_path):
    write_rows(tmp_path / "train.csv"), write_rows(tmp_path / "dev.csv", [-1] * 5)
    assert cli.json("prepare", "table", "--source", tmp_path)["rows"] == {"train": 18, "dev": 2}


def test_scores_that_are_withheld_or_missing_are_dropped(cli, tmp_path):
    for name, scores in {"train": ["-1", "0.5", "1", "NA"], "test": ["-1.0"]}.items():
        rows = "".join(f"a {index},b,{score}\n" for index, score in enumerate(scores * 10))
        (tmp_path / f"{name}.csv").write_text("sentence1,sentence2,score\n" + rows)
    rows = cli.json("prepare", "graded-pairs", "--source", tmp_path)["rows"]
    assert rows["train"] + rows["dev"] == 30 and rows["test"] == 0


def test_class_names_are_used_in_their_order(cli, tmp_path):
    write_rows(tmp_path / "train.parquet", (0, 1, -1) * 10, NAMES), write_rows(tmp_path / "test.csv", (1,) * 5)
    result = cli.json("prepare", "table", "--source", tmp_path)
    assert list(result["label_counts"].items()) == [("NA", 10), ("Europe", 15)] and dropped(result) == 10
    assert "names only 2" in cli.refusal("prepare", "table", "--source", write_rows(tmp_path / "t.pq", (0, 2), NAMES))


def test_a_hugging_face_dataset_gives_its_names(tmp_path):
    from datasets import ClassLabel, Dataset

    rows = Dataset.from_dict({"text": [f"text {index}" for index in range(40)], "label": [0, 1] * 20})
    rows = rows.cast_column("label", ClassLabel(names=["sad", "glad"])).shuffle(0)
    settings = {"words.size": 4, "train.max_steps": 1}
    for name, source in {"one": rows, "splits": rows.train_test_split(10)}.items():
        trained = semcomp_platform.run("table/average", source=source, out=tmp_path / name, settings=settings)
        assert trained.model.labels == ["sad", "glad"]


NO_NORMALIZER = "--set=tokenizer.normalizer_version=0"


def run_as_released(cli, monkeypatch, source, out):
    """Release 0.1 knew neither the names of classes nor missing labels, and its fingerprints name no tables."""
    with monkeypatch.context() as patch:
        patch.setattr(Table, "reading", lambda self, source: None)
        patch.setattr(Table, "missing", lambda self, labels: set())
        patch.setattr("semcomp_platform.corpora.tables.table.class_names", lambda *_: None)
        patch.setattr("semcomp_platform.corpora.tables.table.stored_class_names", lambda *_: [])
        cli.json(*(command := ["run", "table/average", "--source", source, "--out", out, *TINY]), NO_NORMALIZER)
    as_0_1_wrote_it(out / "run.json")
    return [*command, "--set=train.max_steps=2", "--resume"]


def test_a_model_with_numbers_for_labels_is_scored_and_trained_further(cli, tmp_path, monkeypatch):
    source = write_folder(tmp_path / "in", "train.parquet test.parquet", names=NAMES)
    resume = run_as_released(cli, monkeypatch, source, out := tmp_path / "run")
    before = json.loads((out / "metrics.json").read_text())["test"]["accuracy"]
    assert cli.json("evaluate", out, "--source", source)["accuracy"] == before
    assert cli.json("evaluate", out, "--on", "labelled-robustness", "--source", source)["count"] == 20
    for steps in (2, 3):
        assert cli.json(*resume, f"--set=train.max_steps={steps}")["training"]["steps"] == steps
    assert semcomp.load(out).labels == ["0", "1"]


def test_a_run_on_rows_that_were_misread_neither_resumes_nor_lends_its_shards(cli, tmp_path, monkeypatch):
    source = write_rows(tmp_path / "t.csv", ("a", "b", "NULL") * 10)
    assert "start again" in cli.refusal(*run_as_released(cli, monkeypatch, source, tmp_path / "run"))
    assert semcomp.load(tmp_path / "run").labels == ["NULL", "a", "b"]
    assert cli.json("prepare", "table", "--source", source)["labels"] == ["a", "b"]


def test_a_run_on_pooled_splits_does_not_resume_even_with_as_many_rows(cli, tmp_path, monkeypatch):
    source = write_folder(tmp_path / "in", "imdb-train.parquet imdb-test.parquet")
    assert "other data" in cli.refusal(*run_as_released(cli, monkeypatch, source, tmp_path / "run"))
