"""`run`, `evaluate`, `predict` and `list`, through the command line."""

import json
import shutil

import numpy as np
import pytest

import semcomp
from semcomp.io.locks import claimed
from support.samples import write_table, write_trees

SAME = ["run", "synthetic/tree-lstm", "--set", "train.epochs=4"]


def test_list_names_what_can_be_run(cli):
    listed = cli.json("list")
    assert {"sst/tree-lstm", "sst/bilstm", "sst/average"} <= set(listed["recipes"])
    assert "tree-lstm" in listed["encoders"] and "table" in listed["corpora"] and "sst" in listed["evaluations"]


def test_a_run_folder_holds_what_reruns_it(trained):
    metrics, record = (json.loads((trained / name).read_text()) for name in ("metrics.json", "run.json"))
    assert metrics["test"]["root_accuracy"] > 0.9 and metrics["dev"]["count"] == 300
    assert record["data"]["rows"] == {"train": 2400, "dev": 300, "test": 300}
    assert record["seed"] == 0 and record["versions"]["torch"] and record["hardware"]["cores"]
    names = ["checkpoints", "curves.jsonl", "evaluations", "metrics.json", "model", "recipe.yaml", "run.json"]
    assert sorted(path.name for path in trained.iterdir()) == [*names, "tensorboard"]


def test_evaluate_gives_the_runs_own_scores_and_scores_raw_text(cli, trained):
    test = json.loads((trained / "metrics.json").read_text())["test"]
    scores = cli.json("evaluate", trained / "model", "--on", "synthetic")
    assert {name: scores[name] for name in test} == pytest.approx(test, abs=1e-6)
    raw = cli.json("evaluate", trained, "--split", "dev", "--raw-text")
    assert raw["root_accuracy"] > 0.9 and raw["count"] == 300 and "phrase_accuracy" not in raw


def test_a_new_table_is_scored_whole_whatever_the_case_of_its_labels(cli, trained, tmp_path):
    (tmp_path / "t.csv").write_text("text,label\nthe film is good,Positive\nthe plot is bad,Negative\ngood,Negative\n")
    scores = cli.json("evaluate", trained, "--on", "table", "--source", tmp_path / "t.csv")
    assert (scores["count"], scores["trained_rows"]) == (2, 1)
    assert (scores["all_rows"]["count"], scores["all_rows"]["accuracy"]) == (3, pytest.approx(2 / 3))


def test_predict_draws_the_tree_and_keeps_control_characters_out_of_the_terminal(cli, trained):
    drawn = cli("predict", trained, "the film is not good").stdout.splitlines()
    assert len(drawn) == 9 and drawn[0].startswith("negative") and drawn[-1].startswith("positive")
    assert drawn[-3].endswith("   └─ not good")
    assert "\x1b" not in cli("predict", trained, "\x1b[2J good").stdout
    assert cli.json("predict", trained, "good", "bad")["predictions"][1]["label"] == "negative"


def test_a_second_run_needs_resume_and_the_same_settings(cli, trained):
    before = (trained / "run.json").read_bytes()
    assert "--resume" in cli.refusal(*SAME, "--out", trained)
    assert "encoder.size=48, not 5" in cli.refusal(*SAME, "--out", trained, "--resume", "--set", "encoder.size=5")
    with claimed(trained):
        assert "Another command" in cli.refusal(*SAME, "--out", trained, "--resume")
    assert "not a run" in cli.refusal(*SAME, "--out", trained / "model", "--resume")
    assert (trained / "run.json").read_bytes() == before


@pytest.mark.slow
def test_a_moved_run_goes_on_for_longer_on_two_workers(cli, ray_cluster, trained, tmp_path):
    out, workers = shutil.copytree(trained, tmp_path / "run"), min(2, int(ray_cluster.resources()["CPU"]))
    longer = ["--set", "train.epochs=5", "--set", "train.patience=null"]
    metrics = cli.json(*SAME, "--out", out, "--resume", "--no-test", "--workers", workers, *longer)
    assert metrics == json.loads((out / "metrics.json").read_text())
    assert metrics["training"]["steps"] == 375 and metrics["dev"]["count"] == 300 and "test" not in metrics
    assert (out / "curves.jsonl").read_text().startswith((trained / "curves.jsonl").read_text())


@pytest.mark.slow
def test_more_than_the_cluster_has_is_refused_with_the_numbers(cli, ray_cluster, tmp_path):
    cpus = int(ray_cluster.resources()["CPU"])
    message = cli.refusal(*SAME, "--out", tmp_path / "run", "--workers", cpus + 1, "--gpus-per-worker", 1)
    assert f"{cpus + 1} CPUs and {cpus + 1} GPUs, and the cluster has {cpus} CPUs" in message
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_a_nan_on_a_worker_ends_in_one_sentence(cli, ray_cluster, tmp_path):
    wild = ["--set", "train.optimizer=sgd", "--set", "train.learning_rate=1e30", "--set", "train.weight_decay=1"]
    assert "NaN" in cli.refusal(*SAME, "--out", tmp_path / "run", "--ray", *wild)
    assert (tmp_path / "run/checkpoints/last.safetensors").exists() and not (tmp_path / "run/model").exists()


def test_a_table_trains_on_balanced_trees_from_given_vectors(cli, tmp_path):
    (tmp_path / "v.txt").write_text("good 1 0 0\nbad 0 1 0\nsplendid 0 0 1\n")
    source = ["--source", write_table(tmp_path / "t.csv")]
    result = cli("run", "table/tree-lstm", "--out", tmp_path / "run", *source, "--vectors", tmp_path / "v.txt")
    assert result.exit_code == 0 and "the trees are balanced" in result.stderr and "test: accuracy" in result.stdout
    seen, unseen = semcomp.load(tmp_path / "run").encode(["splendid", "unheard"])
    assert not np.allclose(seen, unseen)
    test = json.loads((tmp_path / "run/metrics.json").read_text())["test"]
    scores = cli.json("evaluate", tmp_path / "run", *source)
    assert {name: scores[name] for name in test} == pytest.approx(test, abs=1e-6)


def test_a_model_that_counts_is_run_and_used_like_any_other(cli, tmp_path):
    source, run = ["--source", write_trees(tmp_path / "trees", 600)], tmp_path / "run"
    metrics = cli.json("run", "sst-binary/bigram-naive-bayes", "--out", run, *source)
    assert metrics["test"]["root_accuracy"] > 0.6 and metrics["training"]["steps"] == 0
    assert cli.json("evaluate", run, *source)["root_accuracy"] == metrics["test"]["root_accuracy"]
    assert [one["label"] for one in cli.json("predict", run, "great", "awful")["predictions"]] == semcomp.load(
        run
    ).labels[::-1]
    assert "gives no vector" in cli.refusal("embed", run, write_table(tmp_path / "t.csv"), tmp_path / "out")


@pytest.mark.slow
def test_a_model_that_counts_is_swept_like_any_other(cli, ray_cluster, tmp_path):
    source = ["--source", write_trees(tmp_path / "trees", 600)]
    swept = cli.json("sweep", "sst/svm", "--out", tmp_path / "sweep", "--trials=2", "--parallel=1", *source)
    assert [trial["status"] for trial in swept["trials"]] == ["finished"] * 2 and "test" in swept


def test_mistakes_end_in_one_sentence(cli, trained, tmp_path):
    out, table = tmp_path / "run", write_table(tmp_path / "t.csv")
    assert "did you mean 'sst/tree-lstm'" in cli.refusal("run", "sst/treelstm", "--out", out)
    assert "table/tree-lstm" in cli.refusal("run", "sst/tree-lstm", "--out", out, "--source", table)
    assert "--source" in cli.refusal("run", "table/average", "--out", out)
    assert "--vectors" in cli.refusal(*SAME, "--out", out, "--vectors", tmp_path / "absent")
    assert "Not a directory" in cli.refusal(*SAME, "--out", table / "run")
    assert "not a model folder" in cli.refusal("predict", tmp_path, "good")
    assert "blank" in cli.refusal("predict", trained, "")
    assert "did you mean 'table'" in cli.refusal("evaluate", trained, "--on", "tables")
    assert not out.exists()
    assert "blank" in json.loads(cli("predict", trained, "", "--json").stdout)["error"]
