"""What 0.2.0 wrote. Its commands name files from the folder that the fixtures are unpacked in."""

import json
from pathlib import Path

import pytest

import semcomp
from release.outputs import of_model, of_report, of_run, of_search, of_table
from release.stored import ARCHIVE_0_2, assert_matches, expected, unpack

BEFORE = expected("0.2")
MODELS = BEFORE["models"]


@pytest.fixture(autouse=True)
def _among_the_fixtures(tmp_path, monkeypatch):
    monkeypatch.chdir(unpack(tmp_path, ARCHIVE_0_2))


def read(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_its_outputs_and_scores_and_saves_again(cli, name):
    """Contextual states are float16, which a processor's rounding can tip."""
    before, tolerance = MODELS[name], 2e-3 if name == "contextual" else 1e-4
    semcomp.load(f"models/{name}").save("again")
    for folder in (f"models/{name}", "again"):
        assert_matches(of_model(semcomp.load(folder), **before["question"]), before["outputs"], tolerance)
    assert_matches(cli.json(*before["evaluate"]), before["scores"], tolerance)


@pytest.mark.parametrize("folder", BEFORE["half_written"])
def test_half_written_parts_are_kept_and_finished(cli, folder, monkeypatch):
    before, written = BEFORE["half_written"][folder], []
    replace = Path.replace
    monkeypatch.setattr(Path, "replace", lambda draft, target: (written.append(target.name), replace(draft, target))[1])
    assert_matches(cli.json(*before["command"]), before["counts"])
    assert [name for name in written if name.startswith("part-")] == ["part-00001-of-00003.parquet"]
    assert_matches(of_table(Path(before["output"])), before["rows"])


def test_passages_are_found_in_any_script(cli):
    cli.json(*BEFORE["half_written"]["passages"]["command"])
    for query, before in BEFORE["search"].items():
        hits = of_search("passages", "models/adapted", query)
        # BM25's scores have moved, for single digits and Chinese bigrams are now terms.
        assert_matches(hits, [{key: hit[key] for key in hit.keys() - {"score", "bm25"}} for hit in before])
        assert [hit["bm25"] > 0 for hit in hits] == [hit["bm25"] > 0 for hit in before]


def test_fine_tuning_resumes_with_the_same_losses(cli):
    before = BEFORE["resumed"][folder := "half-done/fine-tuning"]
    result = cli(*before["command"])
    assert "goes on from step 6" in result.stderr
    assert_matches(of_run(Path(folder)), before["outputs"], 1e-3)


def test_a_head_that_was_not_yet_fitted_and_one_that_was_are_both_resumed(cli):
    before = BEFORE["resumed"]["half-done/labels"]
    assert cli.json(*before["command"])["test"]["count"] == before["count"]
    count = read("runs/class/metrics.json")["test"]["count"]
    assert cli.json("run", "runs/class/recipe.yaml", "--out=runs/class", "--resume")["test"]["count"] == count


def test_shards_of_several_labels_are_scored_and_trained_on(cli):
    assert_matches(cli.json("evaluate", "models/labels", "--source=shards", "--split=dev"), MODELS["labels"]["scores"])
    trained = cli.json("run", "half-done/labels/recipe.yaml", "--source=shards", "--out=run")
    assert trained["choices"]["target"] == "labels"


def test_results_give_the_same_report(cli):
    cli.json("report", "runs", "--out=report.csv")
    assert_matches(of_report(Path("report.csv")), BEFORE["report"])


def test_another_seed_of_a_stored_run_is_pooled_with_it(cli):
    cli.json("run", "runs/bilstm/recipe.yaml", "--set=train.seed=1", "--out=again")
    cli.json("report", "runs/bilstm", "again", "--out=report.csv")
    assert {row["seeds"] for row in of_report(Path("report.csv"))} == {2}


@pytest.mark.slow
def test_a_sweep_resumes(cli, ray_cluster):
    ended, interrupted = read("sweep/sweep.json")["trials"]
    cli.json(*BEFORE["sweep"], "--trials=2", "--parallel=1")
    first, second = read("sweep/sweep.json")["trials"]
    assert_matches(first, ended)
    assert (second["settings"], second["status"]) == (interrupted["settings"], "finished")
    assert semcomp.load("sweep").labels == MODELS["labels"]["outputs"]["labels"]
