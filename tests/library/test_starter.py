"""The model in the package, and the settings that make it small."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from sklearn.decomposition import PCA

import semcomp
from semcomp.embeddings.pretrained import projected
from semcomp.io.paths import sizes
from semcomp.io.shards import read_shard
from semcomp.registry import TASKS
from semcomp.serialization.config import read_config
from semcomp.training.config import TrainConfig
from semcomp_platform import load_recipe
from semcomp_platform.corpora.prepare import prepare
from support.samples import SHARED_DATA, needs_sst, tiny_model


def test_it_is_small_and_comes_from_its_recipe():
    (folder, config), recipe = read_config("starter"), load_recipe("sst/starter")
    assert sum(sizes(folder).values()) < 5_000_000
    assert TrainConfig(**config["about"]["training"]) == recipe.train
    for part in ("words", "encoder", "task", "parser"):
        assert config["model"][part] == getattr(recipe, part)
    assert all(credit in (folder / "README.md").read_text() for credit in ("Socher", "Pennington"))


@needs_sst
@pytest.mark.slow
def test_it_scores_what_its_card_says(cluster):
    model, shards = semcomp.load("starter"), prepare(cluster, "sst", SHARED_DATA / "sst")
    scores = model.task.metrics(model.outcomes(read_shard(shards.split("dev").files[0])))
    assert scores == pytest.approx(model.about["metrics"]["dev"], abs=1e-3)


def test_the_commands_take_it_by_name_unless_a_model_here_has_that_name(cli, trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    good, bad = cli.json("predict", "starter", "A wonderful film.", "A dull film.")["predictions"]
    assert good["label"].endswith("positive") and bad["label"].endswith("negative")
    (tmp_path / "starter").mkdir()
    assert semcomp.load("starter").about["data"]["corpus"]["name"] == "sst"
    semcomp.load(trained).save("starter")
    assert semcomp.load("starter").about["data"]["corpus"]["name"] == "synthetic"


def test_a_table_can_borrow_its_parser(cluster, tmp_path):
    tokens = [["the", "plot", "is", "not", "very", "dull", "."]]
    own = tiny_model(cluster, "table/tree-lstm", tmp_path, "parser=starter")[1].parser.parse(tokens)
    assert own[0] == semcomp.load("starter").parser.parse(tokens)[0]


def test_narrowed_vectors_are_principal_components():
    table = np.random.default_rng(0).normal(size=(50, 8)) * np.arange(1, 9) + 3
    found = np.stack(list(projected(dict(enumerate(table)), 3).values()))
    expected = PCA(3).fit_transform(table)
    np.testing.assert_allclose(found * np.sign(found[0] * expected[0]), expected, atol=1e-4)


def test_half_precision_words_give_the_same_vectors_before_and_after_saving(cluster, tmp_path):
    model = tiny_model(cluster, "sst/starter", tmp_path)[1]
    types = {name: weight.dtype for name, weight in load_file(tmp_path / "start/weights.safetensors").items()}
    assert [name for name in types if types[name] == torch.float16] == ["backbone.words.table.weight"]
    assert (semcomp.load(tmp_path / "start").encode(["not good"]) == model.encode(["not good"])).all()


def test_the_embedding_model_is_small_comes_from_its_recipe_and_states_its_terms():
    (folder, config), recipe = read_config("starter-embed"), load_recipe("distill/fast")
    assert sum(sizes(folder).values()) < 15_000_000
    assert TrainConfig(**config["about"]["training"]) == recipe.train
    for part in ("tokenizer", "words", "encoder"):
        assert config["model"][part] == getattr(recipe, part)
    assert TASKS.complete(config["model"]["task"]) == recipe.task
    card = (folder / "README.md").read_text()
    assert all(term in card for term in ("CC BY-SA 4.0", "Apache", "Gutenberg", "WordNet 3.0 Copyright", "MiniLM"))


def test_the_embedding_model_minds_topic_negation_and_order():
    def nearest(text, *others):
        vectors = semcomp.load("starter-embed").encode([text, *others])
        return np.argmax(vectors[1:] @ vectors[0] / np.linalg.norm(vectors[1:], axis=1))

    assert nearest("A puppy runs on the sand.", "The bank raised its rates.", "A dog is playing at the beach.") == 1
    assert nearest(*(f"The room {words}." for words in ("was clean", "wasn't clean", "was dirty", "wasn't dirty"))) == 2
    assert nearest("The dog chased the boy.", "The boy chased the dog.", "A dog chased the boy.") == 1


def test_the_second_embedding_model_is_small_comes_from_its_recipe_and_states_its_terms():
    folder, config = read_config("starter-embed-2")
    recipe = load_recipe("distill/roles", ["task.parser=spacy:en_core_web_sm"], preset="finish")
    assert sum(sizes(folder).values()) < 25_000_000
    assert TrainConfig(**config["about"]["training"]) == recipe.train
    for part in ("tokenizer", "words", "encoder"):
        assert config["model"][part] == getattr(recipe, part)
    assert TASKS.complete(config["model"]["task"]) == recipe.task
    card = (folder / "README.md").read_text()
    assert all(term in card for term in ("CC BY-SA 3.0", "CRAFT", "Kaushik", "WordNet 3.0 Copyright", "MiniLM"))


@pytest.mark.parametrize(
    ("text", "same", "other"),
    [
        ("The dog chased the boy.", "The boy was chased by the dog.", "The boy chased the dog."),
        ("The room was clean.", "The room wasn't dirty.", "The room wasn't clean."),
        ("The team never won a game.", "The team failed to win a game.", "The team won a game."),
    ],
)
def test_the_second_embedding_model_minds_roles_and_negation(text, same, other):
    near, far = semcomp.load("starter-embed-2").similarity(text, [same, other])
    assert near > far
