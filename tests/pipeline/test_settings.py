"""A setting is read as it was typed, and has its effect or is refused."""

import pytest

from semcomp import UserError
from semcomp.config import Config
from semcomp.registry import ENCODERS
from semcomp.serialization.unpackaged import CLASSES
from semcomp_platform import load_recipe, report, run
from semcomp_platform.recipes.loader import describe, portable_recipe, recipe_to_run
from semcomp_platform.recipes.settings import parse_setting
from semcomp_platform.scoring import bootstrap
from semcomp_platform.sweeps.space import Space
from semcomp_platform.train.run_folder import write_recipe
from support.samples import write_trees


@pytest.mark.parametrize(
    "text", ["#", "C#", "a #b", "Ticket #", "|", ">", ",", "-", ":", "&", "*", "!", " ", "Q1: why"]
)
def test_a_value_is_the_text_as_typed(text):
    assert parse_setting(f"corpus.separator={text}") == {"corpus": {"separator": text}}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[a #b, #c, 'd #', 3]", ["a #b", "#c", "d #", 3]),
        ("{Ticket #: #}", {"Ticket #": "#"}),
        ("'3'", "3"),
        ("3", 3),
        (" 0.5 ", 0.5),
        ("false", False),
        ("null", None),
        ("", None),
        ("2024-01-31", "2024-01-31"),
        ("e5#prefix=query: ", "e5#prefix=query: "),
    ],
)
def test_other_values_keep_their_types(text, value):
    assert parse_setting(f"key={text}") == {"key": value}


@pytest.mark.parametrize(
    ("recipe", "settings", "cause"),
    [
        ("table/classify", ["train.epochs=50"], "train.epochs has no effect on the task linear-head.*task.fine_tune"),
        ("table/classify", ["train.epochs=10"], "train.epochs has no effect"),
        ("table/classify", ["train.metric=loss"], "train.metric has no effect"),
        ("table/classify", ["vectors=glove"], "vectors has no effect"),
        ("sst/svm", ["train.learning_rate=0.1"], "learns by counting; set one of .*task.cost"),
        ("table/average", ["teacher=starter"], "teacher has no effect"),
        ("table/average", ["parser=starter"], "reads no trees"),
        ("table/bilstm", ["encoder.size=3", "encoder=gru"], "encoder.size has no effect before its part is named"),
    ],
)
def test_a_setting_with_no_effect_is_refused(tmp_path, recipe, settings, cause):
    with pytest.raises(UserError, match=cause):
        run(recipe, tmp_path / "run", settings=settings, resume=True, progress=False)
    assert recipe_to_run(recipe, settings, sweeps=False, begun=True) == load_recipe(recipe, settings)


def test_a_stored_recipe_opens_with_a_setting_that_has_no_effect(tmp_path, caplog):
    write_recipe(file := tmp_path / "recipe.yaml", stored := load_recipe("sst/svm", ["train.epochs=50"]))
    assert recipe_to_run(file, ["train.seed=0"], sweeps=False, begun=False) == stored
    assert [record.getMessage().split()[0] for record in caplog.records] == ["train.epochs"]


def test_a_runs_own_recipe_opens_with_no_warning_of_what_it_inherited(tmp_path, caplog):
    write_recipe(file := tmp_path / "recipe.yaml", stored := load_recipe("table/classify"))
    assert recipe_to_run(file, [], sweeps=False, begun=False) == stored
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


RATES = {"train.learning_rate", "train.word_learning_rate"}


@pytest.mark.parametrize(
    ("settings", "searched"),
    [
        (["encoder=mine:Mean"], RATES),
        (["encoder=average"], RATES | {"encoder.dropout"}),
        (["encoder.size=8", "train.learning_rate=0.1"], {"encoder.dropout", "train.word_learning_rate"}),
        (["preset=paper"], RATES | {"encoder.dropout"}),
        (["search.train.epochs=[1, 2]", "encoder=mine:Mean"], RATES | {"train.epochs"}),
        (["words=none", "encoder=ngrams", "task=svm", "search.task.cost=[1, 2]"], {"task.cost"}),
    ],
)
def test_a_sweep_searches_what_applies_and_has_not_been_fixed(monkeypatch, settings, searched):
    mean = type("Mean", (ENCODERS.find("average"),), {"Config": Config})
    monkeypatch.setitem(CLASSES, "mine:Mean", mean)
    recipe = recipe_to_run("sst/tree-lstm", settings, sweeps=True, begun=False)
    assert Space(recipe).given.keys() == searched


def test_a_search_of_a_setting_with_no_effect_is_refused():
    with pytest.raises(UserError, match=r"train\.epochs has no effect"):
        recipe_to_run("sst/svm", ["search.train.epochs=[1, 2]"], sweeps=True, begun=False)


def test_a_changed_model_loses_the_description_unless_it_is_given_one(tmp_path):
    (file := tmp_path / "mine.yaml").write_text("extends: sst/tree-lstm\nencoder: average\n")
    assert not load_recipe(file).description
    assert load_recipe(portable_recipe(str(file))) == load_recipe(file)
    for setting in ("encoder=gru", "corpus=table", "task=reconstruct", "words=bpe"):
        assert not load_recipe("sst/tree-lstm", [setting]).description
    assert "Tree-LSTM" in load_recipe("sst/tree-lstm", ["encoder=tree-lstm", "encoder.size=4"]).description
    assert load_recipe("sst/tree-lstm", ["description=Mine", "encoder=gru"]).description == "Mine"


@pytest.mark.parametrize(
    ("setting", "published"),
    [("task.smoothing=2", 0.41), ("encoder.order=2", None), ("task=svm", None)],
)
def test_only_the_papers_model_on_its_corpus_gets_the_published_figure(tmp_path, monkeypatch, setting, published):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 5)
    monkeypatch.setenv("SEMCOMP_DATA", str(write_trees(tmp_path / "sst", 30).parent))
    monkeypatch.chdir(tmp_path)
    done = run("sst/naive-bayes", "run", settings=[setting], progress=False)
    assert report(done, "report.csv")["figures"][0]["published"] == published
    assert (describe("sst/naive-bayes") in (done.folder / "model/README.md").read_text()) == bool(published)
