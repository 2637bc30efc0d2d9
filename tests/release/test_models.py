"""Model folders that 0.1.0 wrote, and the two that came with it."""

import pytest

import semcomp
from release.outputs import of_model
from release.stored import assert_alike, assert_matches, expected, placed

MODELS, SHIPPED = expected("models"), expected("shipped")


def assert_answers_as_before(model, before):
    assert set(before["question"]["abilities"]) <= set(model.abilities)
    assert_matches(of_model(model, **before["question"]), before["outputs"])


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_its_outputs(stored, name):
    assert_answers_as_before(semcomp.load(stored / "models" / name), MODELS[name])


@pytest.mark.parametrize("name", MODELS)
def test_a_model_saves_and_loads_again(stored, tmp_path, name):
    semcomp.load(stored / "models" / name).save(tmp_path / "again")
    assert set(MODELS[name]["files"]) <= {file.name for file in (tmp_path / "again").iterdir()}
    assert_answers_as_before(semcomp.load(tmp_path / "again"), MODELS[name])


@pytest.mark.parametrize("name", MODELS)
def test_a_model_scores_its_own_task_as_before(cli, stored, name):
    """This reads the side files that only a loss or a metric needs, and `seen.npy`."""
    assert_matches(cli.json(*placed(MODELS[name]["evaluate"], stored)), MODELS[name]["scores"])


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_gives_its_outputs(name):
    assert_answers_as_before(semcomp.load(name, precision="float32"), SHIPPED[name])


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_keeps_its_vectors_in_its_default_precision(name):
    assert_alike(semcomp.load(name).encode(SHIPPED[name]["question"]["texts"]), SHIPPED[name]["outputs"]["encode"])


def test_a_run_folder_stands_for_its_model(stored):
    assert_answers_as_before(semcomp.load(stored / "runs/bilstm"), MODELS["bilstm"])


def test_predict_prints_what_the_model_gave(cli, stored):
    before = MODELS["tree-lstm"]
    found = cli.json("predict", stored / "models/tree-lstm", *before["question"]["texts"])
    assert_matches(found["predictions"], before["outputs"]["predict"])


def test_a_blank_text_and_a_missing_ability_are_user_errors(stored):
    model = semcomp.load(stored / "models/average", device="cpu")
    with pytest.raises(semcomp.UserError, match="blank"):
        model.encode([" "])
    with pytest.raises(semcomp.UserError):
        model.phrases(["The film is good."])
