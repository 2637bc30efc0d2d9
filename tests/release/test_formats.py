"""Every other stored format, as 0.1.0 wrote it."""

import json

import numpy as np
import pytest

import semcomp
from release.outputs import of_embeddings, of_report, of_run
from release.stored import ROOT, assert_alike, assert_matches, expected, placed
from semcomp.logic import interpret, read_grammar, read_world

FORMATS, MODELS, RESUMED, EMBEDDINGS = map(expected, ("formats", "models", "resumed", "embeddings"))


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ["table", "trees", "parsed"])
def test_a_run_resumes_with_the_same_losses_and_scores(cli, scratch, name):
    cli.json(*placed(RESUMED[name]["command"], scratch))
    assert_matches(of_run(scratch / "half-done" / name), RESUMED[name]["outputs"], 1e-3)


def test_a_distillation_resumes_with_the_same_losses(cli, scratch):
    """The teacher may run in bfloat16, which moves its vectors, and with them any contrast that was nearly a tie."""
    cli.json(*placed(RESUMED["distillation"]["command"], scratch))
    found, before = of_run(scratch / "half-done/distillation"), RESUMED["distillation"]["outputs"]
    assert_matches(found["losses"], before["losses"], 1e-2)
    assert_matches(found["scores"]["dev"]["cosine"], before["scores"]["dev"]["cosine"], 1e-2)


def test_a_run_resumes_from_its_own_recipe_and_checkpoint(cli, scratch):
    """A run that began again would have the same losses, so the curve in the checkpoint is marked."""
    folder = scratch / "half-done/table"
    last = folder / "checkpoints/last.safetensors"
    last.write_bytes(last.read_bytes().replace(rb"\"epoch\": 1.0", rb"\"epoch\": 0.5"))
    cli.json("run", folder / "recipe.yaml", "--out", folder, "--resume")
    assert json.loads((folder / "curves.jsonl").read_text().splitlines()[0])["epoch"] == 0.5
    assert_matches(of_run(folder), RESUMED["table"]["outputs"], 1e-3)


def test_a_finished_run_trains_further(cli, scratch):
    folder = scratch / "runs/average"
    before = of_run(folder)
    cli.json("run", folder / "recipe.yaml", "--out", folder, "--resume", "--set", "train.epochs=5")
    found = of_run(folder)
    assert found["losses"][:4] == before["losses"] and found["training"]["epochs"] == 5


def test_shards_are_scored_and_trained_on(cli, stored, tmp_path):
    scores = cli.json("evaluate", stored / "models/tree-lstm", "--source", stored / "shards", "--split", "dev")
    assert_matches(scores, MODELS["tree-lstm"]["scores"])
    tiny = ["--vectors=none", "--set=words.size=4", "--set=train.max_steps=1"]
    metrics = cli.json("run", "sst/average", "--source", stored / "shards", "--out", tmp_path / "run", *tiny)
    assert metrics["dev"]["count"] == scores["count"]


def test_a_recipe_means_what_it_did(cli, stored, tmp_path):
    cli.json("run", stored / "recipe/mine.yaml", "--preset", "wide", "--out", tmp_path / "run")
    before = json.loads(json.dumps(FORMATS["recipe"]).replace(ROOT, str(stored)))
    assert_matches(read(tmp_path / "run/run.json")["recipe"], before)


@pytest.mark.slow
def test_a_sweep_resumes_and_is_extended(cli, ray_cluster, scratch):
    folder = scratch / "sweep"
    *ended, interrupted = read(folder / "sweep.json")["trials"]
    result = cli.json(*placed(FORMATS["sweep"], scratch), "--trials=4", "--parallel=1")
    trials = read(folder / "sweep.json")["trials"]
    assert_matches(trials[:2], ended)
    assert trials[2]["settings"] == interrupted["settings"]
    assert len(trials) == 4 and {trial["status"] for trial in trials} <= {"finished", "stopped"}
    assert result["test"]["count"] and semcomp.load(folder).labels == MODELS["average"]["outputs"]["labels"]


def test_results_give_the_same_report(cli, stored, tmp_path):
    cli.json("report", stored / "runs", "--out", tmp_path / "report.html")
    assert_matches(of_report(tmp_path / "report.csv"), FORMATS["report"])
    assert "table/bilstm" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("source", ["lexicon.parquet", "models/lexicon"])
def test_a_lexicon_has_its_terms(cli, stored, tmp_path, source):
    cli.json("lexicon", stored / source, tmp_path / "terms.txt")
    assert (tmp_path / "terms.txt").read_text().splitlines() == FORMATS["lexicon"]


@pytest.mark.parametrize("name", EMBEDDINGS)
def test_embedding_does_only_the_missing_part(cli, scratch, name, monkeypatch):
    """Parts record their model's digest, which for a shipped model must outlast any change to its folder's files."""
    monkeypatch.setenv("SEMCOMP_PRECISION", "float32")
    folder, before = scratch / "embeddings" / name, EMBEDDINGS[name]
    written = {part: part.stat().st_mtime_ns for part in folder.iterdir()}
    assert_matches(cli.json(*placed(before["command"], scratch)), before["counts"])
    assert_matches(of_embeddings(folder), before["outputs"])
    assert len(written) == 2 and written == {part: part.stat().st_mtime_ns for part in written}


def test_the_compiled_path_finishes_what_float32_began(cli, scratch):
    before = EMBEDDINGS["starter-embed"]
    assert_matches(cli.json(*placed(before["command"], scratch)), before["counts"])
    found = of_embeddings(scratch / "embeddings/starter-embed")
    assert_alike(*([row["embedding"] for row in own["embedded"]] for own in (found, before["outputs"])))


def test_embeddings_of_another_model_are_still_refused(cli, scratch):
    refusal = cli.refusal("embed", "starter", scratch / "inputs/lines.txt", scratch / "embeddings/starter-embed")
    assert "part-00000-of-00003.parquet" in refusal


def exported_vectors(folder, model, texts):
    """As docs/integrations.md has it."""
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    session = InferenceSession(str(folder / "model.onnx"))
    if (folder / "tokenizer.json").exists():
        batch = Tokenizer.from_file(str(folder / "tokenizer.json")).encode_batch(texts)
        feed = {"input_ids": [one.ids for one in batch], "attention_mask": [one.attention_mask for one in batch]}
    else:
        vocabulary = read(folder / "vocabulary.json")
        rows = [[vocabulary.get(token.lower(), 0) for token in model.tokenizer(text)[0]] for text in texts]
        pads = [[0] * (max(map(len, rows)) - len(row)) for row in rows]
        feed = {"input_ids": [row + pad for row, pad in zip(rows, pads, strict=True)]}
        feed["attention_mask"] = [[1] * len(row) + pad for row, pad in zip(rows, pads, strict=True)]
    return session.run(["sentence_embedding"], {name: np.array(feed[name], np.int64) for name in feed})[0]


@pytest.mark.parametrize("name", ["bilstm", "student"])
@pytest.mark.parametrize("anew", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_an_export_gives_the_models_vectors(cli, stored, tmp_path, name, anew):
    pytest.importorskip("onnxruntime")
    folder, model, before = stored / "exports" / name, stored / "models" / name, MODELS[name]
    if anew:
        cli.json("export", model, "--out", tmp_path / "export")
        assert read(folder / "manifest.json").keys() <= read(tmp_path / "export/manifest.json").keys()
        folder = tmp_path / "export"
    vectors = exported_vectors(folder, semcomp.load(model), before["question"]["texts"])
    assert_matches(vectors, before["outputs"]["encode"])


@pytest.mark.parametrize("sentence", FORMATS["logic"])
def test_a_grammar_and_a_logical_model_give_their_readings(cli, stored, sentence):
    grammar, world, before = stored / "logic/birds.grammar", stored / "logic/birds.yaml", FORMATS["logic"][sentence]
    assert_matches(cli.json("interpret", sentence, "--grammar", grammar, "--model", world)["readings"], before)
    readings = interpret(sentence, read_grammar(grammar), read_world(world))
    assert [(str(one.formula), one.true) for one in readings] == [(one["formula"], one["true"]) for one in before]
