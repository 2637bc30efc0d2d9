"""What a recipe takes from the model in `start_from`, and what stays the user's."""

import json
import logging

import numpy as np
import pytest
import torch
import yaml

import semcomp
from semcomp import UserError
from semcomp.training.config import TrainConfig
from semcomp.training.optim.optimizer import Optimizer
from semcomp_platform import load_recipe, run
from semcomp_platform.recipes import loader
from semcomp_platform.recipes.inheritance import FINE_TUNING
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.sweeps.space import Space
from semcomp_platform.train import plan
from support.samples import built, write_table
from support.untrained import untrained

PIECES = {"name": "wordpiece", "size": 6}
CONVOLUTION = {"name": "gated-conv", "size": 5, "dilations": [1, 3]}
TEXTS = ["The film isn't good.", "so dull"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path / "rows.csv", 60)
    untrained(CONVOLUTION, PIECES, {"name": "basic", "max_tokens": 40}).save(tmp_path / "donor")
    untrained("average", PIECES, "basic").save(tmp_path / "bag")
    return tmp_path


def warnings_in(caplog):
    return [record.message for record in caplog.records if record.levelno == logging.WARNING]


def test_a_built_in_recipe_takes_the_donors_parts_and_gives_its_vectors(caplog):
    with caplog.at_level(logging.INFO):
        recipe = load_recipe("table/average", ["start_from=donor"], source="rows.csv")
    assert "Taking tokenizer=basic, words=wordpiece, encoder=gated-conv from" in caplog.text
    assert recipe.train.model_dump().items() >= FINE_TUNING.items() and recipe.train.patience == 5
    assert set(Space(recipe).given) == {"train.learning_rate", "train.word_learning_rate"}
    assert "mean of word vectors" not in recipe.description
    assert load_recipe(recipe) == recipe and not warnings_in(caplog)
    np.testing.assert_array_equal(built(Cluster(), recipe).encode(TEXTS), semcomp.load("donor").encode(TEXTS))


@pytest.mark.parametrize("base", [{"extends": "table/average"}, {"corpus": "table"}])
def test_the_users_settings_merge_over_the_donors(base):
    own = {"start_from": "donor", "train": {"learning_rate": 0.5}, "tokenizer": {"max_tokens": 9}}
    settings = ["encoder.dropout=0.2", "encoder.dilations=[2,4]", "words.frozen=true", "search.encoder.dropout=[0,0.1]"]
    recipe = load_recipe(base | own, settings, source="rows.csv")
    assert recipe.encoder == CONVOLUTION | {"dropout": 0.2, "dilations": [2, 4]}
    assert (recipe.tokenizer["name"], recipe.tokenizer["max_tokens"]) == ("basic", 9)
    assert (recipe.train.learning_rate, recipe.train.word_epsilon) == (0.5, FINE_TUNING["word_epsilon"])
    assert recipe.search["encoder"] == {"dropout": [0, 0.1]}
    assert not built(Cluster(), recipe).backbone.words.table.weight.requires_grad


@pytest.mark.parametrize(
    ("own", "cause"),
    [
        (
            {"encoder": "lstm", "words": "table"},
            "words.name=wordpiece, not table, and encoder.name=gated-conv, not lstm",
        ),
        (
            {"encoder": {"size": 7, "dilations": [1], "dropout": 0.1}, "words": {"size": 8}},
            r"words.size=6, not 8, and encoder.size=5, not 7, and encoder.dilations=\[1, 3\], not \[1\]; leave these",
        ),
    ],
)
def test_every_conflict_with_a_users_file_is_refused_at_once(here, monkeypatch, own, cause):
    monkeypatch.setattr(plan, "prepare", lambda *_, **__: pytest.fail("The corpus was read."))
    (here / "mine.yaml").write_text(yaml.safe_dump({"extends": "table/average", "start_from": "donor", **own}))
    with pytest.raises(UserError, match=cause):
        run("mine.yaml", "run", source="rows.csv")


def test_a_bag_gives_its_words_and_leaves_the_recipe_its_encoder_and_rates():
    recipe, plain = load_recipe("table/bilstm", ["start_from=bag"], source="rows.csv"), load_recipe("table/bilstm")
    assert (recipe.encoder, recipe.train, recipe.search) == (plain.encoder, plain.train, plain.search)
    words = built(Cluster(), recipe).backbone.words
    torch.testing.assert_close(words(["good"]), semcomp.load("bag").backbone.words(["good"]))


def test_a_tree_model_lends_its_parser_unless_another_is_named():
    assert load_recipe("table/average", ["start_from=starter"]).parser == "starter"
    assert load_recipe("table/average", ["start_from=starter", "parser=balanced"]).parser == {"name": "balanced"}


def test_a_named_tokenizer_stays_with_a_warning(caplog):
    assert load_recipe("table/average", ["start_from=donor", "tokenizer=tweet"]).tokenizer["name"] == "tweet"
    assert ["--set tokenizer=basic" in message for message in warnings_in(caplog)] == [True]
    assert load_recipe("relations/rvnn", ["start_from=donor"]).tokenizer["name"] == "marked"


def test_a_recipe_that_suits_its_donor_is_left_as_it_is(caplog):
    for name in ("search/adapt", "search/pairs"):
        assert load_recipe(name).values() == load_recipe(name, ["start_from=null"]).values() | {
            "start_from": "starter-embed-2"
        }
    roles = load_recipe("distill/roles", ["start_from=starter-embed-2"])
    assert roles.values() | {"start_from": None} == load_recipe("distill/roles").values()
    assert not warnings_in(caplog)


def test_a_donor_may_be_missing_only_if_the_recipe_names_an_encoder():
    assert load_recipe("table/average", ["start_from=later"]).encoder["name"] == "average"
    with pytest.raises(UserError, match="not a model folder"):
        load_recipe({"corpus": "table", "start_from": "later"})


def test_a_run_that_kept_the_default_tokenizer_and_width_resumes(here, monkeypatch):
    untrained(words={"name": "table", "size": 300}, tokenizer={"name": "basic", "max_tokens": 40}).save(here / "wide")

    def train(out, epochs, *settings):
        settings = ["start_from=wide", f"train.epochs={epochs}", *settings]
        return run("table/average", out, source="rows.csv", vectors="none", settings=settings, resume=True)

    with monkeypatch.context() as earlier:
        earlier.setattr(loader, "with_base_parts", lambda recipe, *_: recipe)
        train("old", 1)
    assert train("old", 2).model.config.tokenizer["name"] == "treebank"
    assert json.loads((here / "old/run.json").read_text())["recipe"]["train"]["epochs"] == 2
    with pytest.raises(UserError, match=r"tokenizer\.max_tokens=512, not 30"):
        train("old", 3, "tokenizer.max_tokens=30")
    train("new", 1)
    assert train("new", 2).model.config.tokenizer["name"] == "basic"


def test_the_encoder_may_learn_at_a_rate_of_its_own():
    model = untrained(CONVOLUTION, PIECES)
    before = {name: weight.detach().clone() for name, weight in model.named_parameters()}
    optimizer = Optimizer(model, TrainConfig(optimizer="sgd", learning_rate=1, encoder_learning_rate=0.25))
    for weight in optimizer.dense:
        weight.grad = torch.ones_like(weight)
    optimizer.step(1, 0)
    for name, weight in model.named_parameters():
        rate = 1.0 if name.startswith("task.") else 0.25 if name.startswith("backbone.encoder.") else 0.0
        torch.testing.assert_close(weight, before[name] - rate)


def test_a_file_that_is_sent_to_a_cluster_takes_the_same_parts(here):
    own = {"extends": "table/bilstm", "start_from": "donor", "train": {"patience": 5, "word_learning_rate": 0.05}}
    (here / "mine.yaml").write_text(yaml.safe_dump(own))
    assert load_recipe(loader.portable_recipe("mine.yaml")) == load_recipe("mine.yaml")
