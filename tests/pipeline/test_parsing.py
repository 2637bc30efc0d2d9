"""Which parser a model gets, and the trees that it gives a corpus."""

import json

import pytest

import semcomp
from semcomp.structure.trees import Tree, balanced
from semcomp_platform.data.trees import parse_shards
from semcomp_platform.runtime.cluster import Cluster
from support import stanza_models
from support.samples import built, tiny_model, tiny_recipe


def trees(shards):
    return [
        (row["tokens"], Tree(row["left"], row["right"])) for t in shards.split("all").tables() for row in t.to_pylist()
    ]


@pytest.mark.slow
def test_stanza_parses_the_corpus_on_ray_and_then_raw_text(ray_cluster, tmp_path):
    part = json.dumps({"name": "stanza", "options": stanza_models.build(tmp_path)})
    _, _, shards = tiny_model(Cluster(ray=True), "table/tree-lstm", tmp_path, f"parser={part}")
    model = semcomp.load(tmp_path / "start")
    phrases = {phrase["text"] for phrase in model.predict(["the film is not good"])[0]["phrases"]}
    assert {"the film", "not good", "is not good"} <= phrases
    assert all(model.parser.parse([tokens])[0] == tree for tokens, tree in trees(shards)[:20])
    assert model.encode(["(", "a ( b ) :) c. Again"]).shape == (2, model.size)
    assert [file.name for file in (tmp_path / "start/parser").iterdir()] == ["stanza.json"]


def test_missing_stanza_models_are_reported_before_training(cluster, tmp_path):
    part = json.dumps({"name": "stanza", "options": {"dir": str(tmp_path), "download_method": None}})
    with pytest.raises(semcomp.UserError, match=r"stanza\.download"):
        tiny_model(cluster, "sst/tree-lstm", tmp_path, f"parser={part}")


def test_a_recipe_borrows_a_models_parser(cluster, trained, tmp_path):
    _, _, shards = tiny_model(cluster, "table/tree-lstm", tmp_path, f"parser={trained}")
    texts, given = zip(*trees(shards), strict=True)
    for folder in (trained, tmp_path / "start"):
        forest = semcomp.load(folder).parser.parse(texts)
        assert tuple(forest[index] for index in range(len(texts))) == given
    assert any(tree != balanced(len(tokens)) for tokens, tree in trees(shards))


def test_reparsing_replaces_a_corpuss_trees_and_drops_their_labels(cluster, tmp_path):
    _, _, shards = tiny_model(cluster, "sst/tree-lstm", tmp_path, "parser=balanced")
    parsed = parse_shards(cluster, shards, tmp_path / "start")
    assert all(tree == balanced(len(tokens)) for tokens, tree in trees(parsed)) and parsed.rows == shards.rows
    assert set(next(parsed.split("dev").tables())["phrase_labels"][0].as_py()) == {None}


def test_the_built_in_parser_needs_trees_to_learn_from(cluster, tmp_path):
    recipe = tiny_recipe("table/tree-lstm", tmp_path, "parser=built-in")
    with pytest.raises(semcomp.UserError, match="parser=MODEL_FOLDER"):
        built(cluster, recipe)
