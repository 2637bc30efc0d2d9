"""A sentence-transformers model under a head."""

import json
import shutil

import numpy as np
import pytest
import torch

import semcomp
from semcomp import UserError
from semcomp.integrations.onnx.graph import Graph
from semcomp.sentences import Sentences
from semcomp_platform import load_recipe, run
from support.samples import write_table

TEXTS = ["Good, isnt it?", "not\tgood  <b>at</b> all", "good"]

pytestmark = pytest.mark.filterwarnings("ignore:Some texts ran over")


@pytest.fixture(scope="module")
def done(transformer, tmp_path_factory):
    """A run whose transformer has since been deleted."""
    folder = tmp_path_factory.mktemp("frozen")
    source = shutil.copytree(transformer[0], folder / "tiny-bert")
    settings = [f"start_from={source}#prefix=not: ", "train.epochs=2"]
    done = run("table/average", folder / "run", source=write_table(folder / "rows.csv", 60), settings=settings)
    shutil.rmtree(source)
    return done


def test_it_gives_the_transformers_own_vectors_after_its_head_has_learned(done, transformer):
    model, expected = done.model, transformer[1].encode(TEXTS, prompt="not: ")
    np.testing.assert_allclose(model.encode(TEXTS), expected, atol=1e-5)
    assert all(result["label"] in model.labels for result in model.predict(TEXTS))
    assert [name for name, _ in model.named_parameters()] == ["task.output.weight", "task.output.bias"]
    assert model.seen is None and model.about["start_from"]


def test_in_training_it_has_no_dropout_and_computes_each_text_once(done, monkeypatch):
    model = semcomp.load(done.folder)
    expected, adapter, asked = model.encode(TEXTS), model.backbone.encoder.adapter, []
    monkeypatch.setattr(adapter, "vectors", lambda texts, own=adapter.vectors: asked.extend(texts) or own(texts))
    for count in (2, 3):
        with torch.autocast("cpu", torch.bfloat16):
            vectors = model.train().backbone(Sentences.of([text.split() for text in TEXTS[:count]])).vectors
        np.testing.assert_allclose(vectors, expected[:count], atol=1e-5)
    assert len(asked) == 3


def test_the_folder_is_whole_checked_and_described(done, tmp_path):
    done.model.save(folder := tmp_path / "model")
    checked = json.loads((folder / "config.json").read_text())["checksums"]["files"]
    assert {name.rpartition(".")[2] for name in checked} <= {"json", "safetensors", "txt"}
    assert "`tiny-bert#prefix=not:+`" in (folder / "README.md").read_text()
    assert (folder / "transformer/model.safetensors").stat().st_mode == (folder / "config.json").stat().st_mode
    (folder / "transformer/model.safetensors").write_bytes(b"")
    with pytest.raises(UserError, match=r"transformer/model\.safetensors does not match"):
        semcomp.load(folder)


def test_a_transformer_that_names_code_of_its_own_is_not_opened(done, tmp_path):
    folder = shutil.copytree(done.folder / "model", tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    del config["checksums"]
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "transformer/modules.json").write_text(json.dumps([{"type": "custom.Module", "path": ""}]))
    with pytest.raises(UserError, match="code of its own"):
        semcomp.load(folder)


def test_such_a_model_is_a_donor_in_its_turn(done):
    recipe = load_recipe("table/bilstm", {"start_from": done})
    assert (recipe.tokenizer, recipe.encoder) == (done.model.config.tokenizer, done.model.config.encoder)


def test_a_text_that_the_transformer_cuts_gets_a_warning(done):
    with pytest.warns(UserWarning, match="word pieces and were cut"):
        done.model.encode(["abcdefghij " * 5])


def test_refusals(done, tmp_path, monkeypatch):
    with pytest.raises(UserError, match="--set start_from=sentence-transformers/"):
        run("table/average", tmp_path / "run", source="absent.csv", settings=["encoder=transformer"])
    with pytest.raises(UserError, match="sentence-transformers exports"):
        Graph(done.model)
    monkeypatch.setattr("semcomp.errors.find_spec", lambda name: None if "transformers" in name else name)
    with pytest.raises(UserError, match=r"extra, \[transformers\]"):
        semcomp.load(done.folder)
