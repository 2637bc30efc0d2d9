"""A trained model, as Python users meet it."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import semcomp
from semcomp.structure.brackets import read_tree
from semcomp.training.config import TrainConfig
from semcomp.training.step import Stepper


@pytest.fixture(scope="module")
def model(trained):
    return semcomp.load(trained / "model")


def test_it_notices_not_and_but(model):
    texts = ["The film is good.", "The film is not good.", "The plot is dull but the cast is very funny."]
    assert [result["label"] for result in model.predict(texts)] == ["positive", "negative", "very positive"]


def test_whoever_can_read_one_of_its_files_can_read_them_all(trained):
    assert len({file.stat().st_mode for file in (trained / "model").rglob("*") if file.is_file()}) == 1


def test_every_phrase_has_a_label(model):
    (result,) = model.predict(["the film is not bad"])
    labels = {phrase["text"]: phrase["label"] for phrase in result["phrases"]}
    assert len(labels) == 9 and (labels["bad"], labels["not bad"], labels["the film"]) == (
        "negative",
        "positive",
        "neutral",
    )
    assert read_tree(result["tree"]).labels == list(labels.values())
    assert sum(result["probabilities"].values()) == pytest.approx(1)


def test_capitals_quotes_and_accents_change_nothing(model):
    first, second = model.encode(["THE CAFE\u0301 ISN’T “GOOD”", 'the café isn\'t "good"'])
    np.testing.assert_allclose(first, second, atol=1e-6)


def test_several_sentences_give_one_vector_and_are_parsed_apart(model):
    text = "The film is good. The plot is bad!"
    assert model.encode([text]).shape == (1, model.size)
    assert {"The film is good .", "The plot is bad !"} <= {p["text"] for p in model.predict([text])[0]["phrases"]}


def test_a_long_text_is_cut_before_parsing_and_alone(model):
    with pytest.warns(UserWarning, match="1 of the texts, the first at index 1.*512"):
        vectors = model.encode(["good film", "very " * 1000, "bad"])
    np.testing.assert_allclose(vectors, model.encode(["good film", "very " * 512, "bad"]), atol=1e-6)


@pytest.mark.parametrize(
    ("texts", "cause"), [(["a", " \n"], "index 1 is blank"), ("a", "not one string"), ([None], "NoneType")]
)
def test_bad_texts_are_refused(model, texts, cause):
    with pytest.raises(semcomp.UserError, match=cause):
        model.encode(texts)


def test_a_model_refuses_what_its_type_cannot_do(trained, monkeypatch):
    model = semcomp.load(trained).requires_grad_(False)
    monkeypatch.setattr(type(model.backbone.encoder), "gives_vectors", False)
    monkeypatch.setattr(type(model.task), "gives_labels", False)
    for attempt, cause in [(model.encode, "no vector"), (model.predict, "no labels")]:
        with pytest.raises(semcomp.UserError, match=cause):
            attempt(["good"])
    with pytest.raises(semcomp.UserError, match="no weight that learns"):
        Stepper(model, TrainConfig())


@pytest.mark.slow
def test_a_moved_folder_works_without_ray(trained, model, tmp_path):
    shutil.copytree(trained / "model", tmp_path / "moved")
    code = "import sys, semcomp; print(semcomp.load('moved').encode(['not bad']).tolist())"
    code += "; assert 'ray' not in sys.modules"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    np.testing.assert_allclose(json.loads(printed), model.encode(["not bad"]), atol=1e-6)
    assert {file.suffix for file in (tmp_path / "moved").rglob("*.*")} == {".json", ".safetensors", ".npy", ".md"}


def test_the_card_gives_the_data_and_scores(trained):
    card, metrics = (trained / "model/README.md").read_text(), json.loads((trained / "metrics.json").read_text())
    assert "Synthetic" in card and f"| test | root_accuracy | {metrics['test']['root_accuracy']:.4f} |" in card


@pytest.mark.parametrize(
    "file", ["config.json", "weights.safetensors", "vocabulary.json", "parser/weights.safetensors"]
)
def test_a_damaged_folder_is_refused(trained, tmp_path, file):
    folder = shutil.copytree(trained / "model", tmp_path / "model")
    (folder / file).write_bytes((folder / file).read_bytes()[:50])
    with pytest.raises(semcomp.UserError, match="damaged"):
        semcomp.load(folder)


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"format_version": 99}')
    with pytest.raises(semcomp.UserError, match=r"version 99.*upgrade"):
        semcomp.load(tmp_path)


def test_saving_never_replaces_other_files(model, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(semcomp.UserError, match="other than a model"):
        model.save(tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"
