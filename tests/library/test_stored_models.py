"""Models that run from their stored arrays, against the PyTorch networks that they build on demand."""

import copy
import json
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import semcomp
from semcomp import UserError
from semcomp.inference.stored import parts
from semcomp.native import threads
from semcomp.registry import ENCODERS, TASKS
from semcomp.serialization.loading import load_model
from support.indexes import build
from support.untrained import untrained

TEXTS = ["good", "The film is not good, not good at all.", "the goodfilm is dull ☃ naïve слово " * 9]
BAG = {"name": "saturating-bag", "lead": 0.5}


def saved(folder, encoder=BAG, words="idf-wordpiece", task="contrastive", seed=0, **settings):
    untrained(encoder, {"name": words, "size": 21, **settings}, "basic", seed, task).save(folder)
    return folder


def built(model):
    model.backbone  # noqa: B018
    return model


@pytest.mark.parametrize(
    "encoder", [pytest.param(name, marks=[pytest.mark.slow] if name == "word-match" else []) for name in parts.ENCODERS]
)
@pytest.mark.parametrize("frozen", [False, True])
def test_a_stored_encoder_is_its_network(tmp_path, encoder, frozen):
    task = "match" if ENCODERS.find(encoder).reads_pairs else "contrastive"
    folder = saved(tmp_path / "model", encoder, "wordpiece", task, frozen=frozen)
    stored, network = semcomp.load(folder, precision="int16"), built(semcomp.load(folder, precision="int16"))
    assert (stored.size, stored.abilities) == (network.size, network.abilities)
    if task == "match":
        found, expected = (
            model.matcher.scores(list(zip(TEXTS, TEXTS[::-1], strict=True))) for model in (stored, network)
        )
    else:
        found, expected = stored.encode(TEXTS), network.encode(TEXTS)
    np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())
    assert network.is_built and not stored.is_built


@pytest.mark.parametrize("task", [name for name in parts.TASKS if parts.TASKS[name] is parts.TASKS["distill"]])
def test_a_task_that_is_not_read_gives_no_answers(task):
    assert TASKS.find(task).abilities() == {"gradient"}


@pytest.mark.parametrize("languages", [None, {"ru": 1.0}])
def test_an_adapted_model_stays_in_float32_with_no_network(tmp_path, languages):
    model = untrained(BAG, {"name": "idf-wordpiece", "size": 21}, "basic", task="contrastive")
    model.backbone.words.languages = languages
    model.save(tmp_path / "model")
    stored, exact = semcomp.load(tmp_path / "model"), load_model(tmp_path / "model")
    for version in (2, 1, 0):
        found, expected = stored.with_normalizer(version), exact.with_normalizer(version)
        np.testing.assert_allclose(found.encode(TEXTS), expected.encode(TEXTS), rtol=1e-5, atol=1e-6)
        assert (found.is_built, found.precision) == (False, "float32")


def test_the_network_is_that_which_was_loaded_whatever_becomes_of_the_folder(tmp_path):
    model = semcomp.load(folder := saved(tmp_path / "model"))
    weights = load_model(folder).state_dict()
    shutil.rmtree(saved(folder, seed=1))
    state = torch.random.get_rng_state()
    with torch.inference_mode(), ThreadPoolExecutor(4) as pool:
        networks = [model.network, *pool.map(lambda _: model.network, range(4))]
    assert len(set(map(id, networks))) == 1 and torch.equal(state, torch.random.get_rng_state())
    torch.testing.assert_close(model.state_dict(), weights)
    assert not any(weight.is_inference() for weight in model.parameters())


def test_copies_and_questions_build_no_network(tmp_path):
    model = semcomp.load(saved(tmp_path / "model")).to("cpu").to(device=torch.device("cpu")).eval()
    shutil.rmtree(tmp_path / "model")
    assert not hasattr(model, "sides") and not model.training and model.parser is None
    with pytest.raises(UserError, match="builds no tree"):
        model.phrases(TEXTS)
    for other in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(other.encode(TEXTS), model.encode(TEXTS))
        assert not other.is_built and other.double() is other and other.is_built
    assert not model.is_built
    model.save(tmp_path / "again")
    np.testing.assert_allclose(semcomp.load(tmp_path / "again").encode(TEXTS), model.encode(TEXTS), atol=1e-6)


@pytest.mark.parametrize("edit", [{"checksums": None}, {"semcomp_version": "99.0"}])
def test_a_folder_that_may_hold_anything_is_checked_by_pytorch(tmp_path, edit):
    file = saved(tmp_path / "model") / "config.json"
    config = json.loads(file.read_text()) | edit
    file.write_text(json.dumps({key: value for key, value in config.items() if value is not None}))
    assert semcomp.load(file.parent).is_built


def test_threads_do_each_part_once_and_pass_on_an_error(monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 3)
    threads.in_threads((done := []).append, 50)
    assert sorted(done) == list(range(50))
    with pytest.raises(ZeroDivisionError):
        threads.in_threads(lambda part: 1 / (part - 20), 50)


LIGHT = """
import sys, semcomp
def answer():
    assert semcomp.load("starter-embed").encode(["A dog.", "Un café ☃"]).shape[0] == 2
    assert semcomp.load("starter-embed-2").similarity("A dog.", "A dog.") > 0.99
    assert semcomp.load("starter-match").predict([("A dog.", "A cat.")])[0]["score"] > 0
    assert semcomp.load(sys.argv[1]).encode(["good"]).any()
answer()
heavy = {"torch", "ray", "pyarrow", "polars", "sklearn", "huggingface_hub"}
assert not heavy & sys.modules.keys(), heavy & sys.modules.keys()
from semcomp.search import Index
assert Index(sys.argv[3]).search("dull film", top=1, rerank="starter-match")[0]["columns"]["id"] == 2
assert not {"torch", "ray", "sklearn"} & sys.modules.keys()
sys.modules["torch"] = None
answer()
print(semcomp.load(sys.argv[2]).precision)
model = semcomp.load("starter-embed")
for need in (model.parameters, lambda: model.save("copy"), lambda: semcomp.load("starter")):
    try:
        need()
    except semcomp.UserError as error:
        print(error)
"""


@pytest.mark.slow
def test_without_pytorch_the_compiled_path_answers_and_all_else_names_the_install(tmp_path):
    folders = saved(tmp_path / "adapted"), saved(tmp_path / "student", "gated-conv", "wordpiece")
    rows = [{"id": 1, "text": "A good cast."}, {"id": 2, "text": "The film is dull."}]
    folders += (build(tmp_path / "index", rows, folders[0]),)
    said = subprocess.check_output([sys.executable, "-c", LIGHT, *folders], text=True, cwd=tmp_path).splitlines()
    assert said[0] == "int16" and len(said) == 4
    assert all("needs PyTorch, which is not installed; install" in line for line in said[1:])
