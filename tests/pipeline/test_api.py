"""The Python API, on tables in memory."""

import json
import logging
import subprocess
import sys

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

import semcomp
from semcomp import UserError
from semcomp_platform import embed, evaluate, load_recipe, report, run, sweep
from semcomp_platform.runtime import cluster as clusters
from support.samples import write_table

SMALL = {"words.size": 8, "train.epochs": 2}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("api") / "reviews.csv")


@pytest.fixture(scope="module")
def frame(table):
    return pd.read_csv(table)


@pytest.fixture(scope="module")
def from_file(table):
    return run("table/average", table.parent / "run", source=table, settings=SMALL)


def train(source, folder, **options):
    return run("table/average", folder, source=source, settings=SMALL, **options)


@pytest.mark.slow
def test_a_run_gives_its_model_its_folder_and_what_the_command_prints(cli, ray_cluster, from_file, table, tmp_path):
    assert from_file.metrics == json.loads((from_file.folder / "metrics.json").read_text())
    assert from_file.model.labels == semcomp.load(from_file).labels
    settings = [f"--set={key}={value}" for key, value in SMALL.items()]
    printed = cli.json("run", "table/average", "--source", table, "--out", tmp_path / "run", *settings, "--ray")
    assert printed["test"] == pytest.approx(from_file.metrics["test"], abs=1e-6)
    assert {p.name for p in (tmp_path / "run").iterdir()} == {p.name for p in from_file.folder.iterdir()}


@pytest.mark.parametrize(
    "kind",
    [
        lambda frame: frame.set_axis(frame.index * 7).astype({"label": "category"}),
        lambda frame: frame.assign(other=[object(), 3, "a"] * (len(frame) // 3)),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
        pa.Table.from_pandas,
        lambda frame: datasets.Dataset.from_pandas(frame[::-1], preserve_index=False).select(range(len(frame))[::-1]),
        lambda frame: frame.to_dict("list"),
        lambda frame: {name: column.to_numpy() for name, column in frame.items()},
        lambda frame: frame.to_dict("records"),
    ],
)
def test_every_kind_of_frame_trains_as_its_file_does(from_file, frame, tmp_path, kind):
    assert train(kind(frame), tmp_path).metrics["test"] == from_file.metrics["test"]


def test_a_dict_of_splits_may_mix_frames_and_files(frame, tmp_path):
    frame[110:].to_csv(tmp_path / "held.out.csv", index=False)
    splits = {"train": frame[:90], "validation": frame[90:110].to_dict("list"), "test": tmp_path / "held.out.csv"}
    metrics = train(splits, tmp_path / "mixed").metrics
    assert (metrics["dev"]["count"], metrics["test"]["count"]) == (20, len(frame) - 110)
    hub = datasets.DatasetDict(
        train=datasets.Dataset.from_pandas(frame[:90]), test=datasets.Dataset.from_pandas(frame[90:])
    )
    hub["unsupervised"] = datasets.Dataset.from_dict({"text": ["a film"], "label": [""]})
    assert train(hub, tmp_path / "hub").metrics["test"]["count"] == len(frame) - 90


def test_a_run_on_a_frame_resumes_with_that_frame_and_no_other(frame, tmp_path):
    first = train(frame, tmp_path, no_test=True)
    longer = run("table/average", tmp_path, source=frame.copy(), settings=SMALL | {"train.epochs": 3}, resume=True)
    assert "test" not in first.metrics and longer.metrics["training"]["epochs"] == 3
    with pytest.raises(UserError, match="other data"):
        train(frame[1:], tmp_path, resume=True)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"body": ["a"], "label": ["b"]}, "^The frame has no column 'text'"),
        ({"text": ["a", "b"], "label": ["c"]}, "differ in length"),
        ({"text": ["a"], "label": "b"}, "'label' is str"),
        ({"train": {"text": ["a"]}, "holdout": {"text": ["a"]}}, "no split 'holdout'"),
        ({"dev": {"text": ["a"]}, "valid": {"text": ["a"]}}, "two dev splits"),
        (pd.DataFrame([["a", "b"]], columns=["text", "text"]), "several columns named 'text'"),
        (7, "The source is int"),
    ],
)
def test_a_bad_source_is_named(tmp_path, source, message):
    with pytest.raises(UserError, match=message):
        train(source, tmp_path / "run")


def test_a_bad_option_is_named(frame, tmp_path):
    for call, message in [
        (lambda: train(frame, tmp_path, workers=0), "workers cannot be 0"),
        (lambda: sweep("table/average", tmp_path, trials=2.5), "trials cannot be 2.5"),
        (lambda: evaluate(frame), "The model is DataFrame"),
        (lambda: embed("starter", {"train": frame}, tmp_path / "out"), "give one of them"),
        (lambda: load_recipe("table/average", {"train.epoch": 1}), "did you mean 'train.epochs'"),
    ]:
        with pytest.raises(UserError, match=message):
            call()


def test_a_recipe_is_a_name_its_values_or_one_that_was_loaded(from_file):
    named = load_recipe("sst/tree-lstm", ["encoder.size=7", "train.clip=2"], preset="paper")
    values = {"extends": "sst/tree-lstm", "title": named.title, "preset": "paper", "encoder": {"size": np.int64(7)}}
    assert load_recipe(values, {"train.clip": 2}) == load_recipe(named) == named
    assert load_recipe(named, {"start_from": from_file}).start_from == str(from_file.folder)


def test_a_run_a_folder_and_a_loaded_model_are_scored_alike(cli, from_file, frame, table):
    printed = cli.json("evaluate", from_file.folder, "--source", table)
    assert evaluate(from_file, source=table) == evaluate(from_file.model, source=table) == printed
    fresh = evaluate(from_file, "table", source=frame[:40], against="starter")
    assert fresh["count"] + fresh["trained_rows"] == 40 and "p_value" in fresh["against"]["accuracy"]


def test_a_frame_or_a_list_is_embedded_with_its_other_columns(from_file, tmp_path):
    rows = pd.DataFrame({"body": ["good film", None, "bad"], "stars": [5, 3, 1]}, pd.Index([9, 8, 7], name="id"))
    counts = embed(from_file.model, rows, tmp_path / "frame", column="body")
    written = pq.read_table(tmp_path / "frame").to_pydict()
    assert (counts["rows"], counts["blank"], written["id"], written["stars"]) == (3, 1, [9, 8, 7], [5, 3, 1])
    embed(from_file, ["good film", "bad"], tmp_path / "list")
    assert pq.read_table(tmp_path / "list")["embedding"].to_pylist() == written["embedding"][::2]
    np.testing.assert_allclose(written["embedding"][::2], from_file.model.encode(["good film", "bad"]), atol=1e-6)


def test_runs_go_into_a_report(from_file, tmp_path):
    figures = report(from_file, tmp_path / "report.md")["figures"]
    assert from_file.metrics["test"]["accuracy"] in [one["mean"] for one in figures if one["metric"] == "accuracy"]


def test_a_run_leaves_the_callers_random_numbers_gradient_mode_and_logging_alone(from_file, frame, tmp_path):
    logger = logging.getLogger("semcomp_platform")
    before = torch.get_rng_state(), logger.level, list(logger.handlers)
    with torch.no_grad():
        assert train(frame, tmp_path).metrics["test"] == from_file.metrics["test"]
        assert not torch.is_grad_enabled()
    assert torch.equal(torch.get_rng_state(), before[0]) and (logger.level, logger.handlers) == before[1:]


def test_only_one_worker_with_no_address_and_few_rows_does_without_ray(monkeypatch):
    monkeypatch.setattr(clusters.Cluster, "started", False)
    most = clusters.SMALL_ROWS
    assert clusters.Cluster().in_process(most)
    assert not clusters.Cluster().in_process(most + 1) and not clusters.Cluster().in_process(1, workers=2)
    assert not clusters.Cluster("auto").in_process(1) and not clusters.Cluster(ray=True).in_process(1)


@pytest.mark.slow
def test_small_work_never_imports_ray(table, tmp_path):
    script = f"""
import sys
from semcomp_jobs.cli import app
for command in (
    ["run", "table/tree-lstm", "--source", {str(table)!r}, "--out", "run", "--set=train.max_steps=2"],
    ["evaluate", "run", "--source", {str(table)!r}],
    ["embed", "run", {str(table)!r}, "vectors"],
):
    assert not app(command, standalone_mode=False)
assert "ray" not in sys.modules
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0 and "in this process" in result.stderr, result.stderr


def test_similarity_is_the_cosine_of_texts_or_of_their_vectors():
    model, texts = semcomp.load("starter-embed"), ["The room was clean.", "The room was not dirty.", "Rain is due."]
    raw, unit = model.encode(texts), model.encode(texts, normalize=True)
    np.testing.assert_allclose(unit, raw / np.linalg.norm(raw, axis=1, keepdims=True), atol=1e-6)
    for found in (model.similarity(texts), model.similarity(raw, texts), model.similarity(np.array(texts), unit)):
        np.testing.assert_allclose(found, unit @ unit.T, atol=1e-5)
    np.testing.assert_allclose(model.similarity(texts[0], texts[1:]), unit[1:] @ unit[0], atol=1e-5)
    assert model.similarity(texts[0], texts[1]) == pytest.approx(float(unit[0] @ unit[1]), abs=1e-5)
    assert model.similarity(np.zeros(model.size), texts[0]) == 0 and model.similarity([], texts).shape == (0, 3)
    with pytest.raises(UserError, match="256 numbers"):
        model.similarity(raw[:, :5], texts)
