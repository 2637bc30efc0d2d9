"""A frozen transformer's states as word vectors."""

import shutil

import numpy as np
import pytest
import torch

import semcomp
from semcomp import UserError
from semcomp.models.transformer.token_states import TokenStates
from semcomp.sentences import STATES
from semcomp.serialization.reference import find_model
from semcomp.training.step import Stepper
from semcomp_platform import evaluate, load_recipe, run
from semcomp_platform.runtime.cluster import Cluster
from support.samples import built, tiny_model, write_table


def contextual(folder):
    return [f"teacher={folder}", "words={name: contextual}", "vectors=none"]


def test_a_token_has_the_mean_of_its_pieces_in_the_text_as_typed(transformer):
    bert, states = transformer[1][0].auto_model, TokenStates.of(find_model(transformer[0]), [0, 1])
    # [CLS] i ##s ##n ' t good , ... [SEP]
    ids = transformer[1].tokenizer("isn't good, ok", return_tensors="pt")
    with torch.no_grad():
        pieces = torch.stack(bert(**ids, output_hidden_states=True).hidden_states).mean(dim=0)[0].numpy()
    expected = [pieces[a:b].mean(axis=0) for a, b in [(1, 3), (3, 6), (6, 7), (7, 8), (8, 10)]]
    found = states([["not"] * 20, ["is", "n't", "good", ",", "ok"], ["\u200b"]], "cpu")
    np.testing.assert_allclose(found[1], expected, atol=2e-3)
    assert found[0].shape == (20, 16) and not found[2].any()


def test_a_text_over_the_transformers_length_is_read_whole(transformer):
    states = TokenStates.of(find_model(transformer[0]), None)
    long, second_window = states([["good"] * 30 + ["not"] * 30, ["not"] * 30], "cpu")
    np.testing.assert_allclose(long[30:], second_window, atol=2e-3)


RECIPES = ["sst/tree-lstm", "sst/bilstm", "sst/mv-rnn", "sst/spinn", "snli/esim", "snli/him", "treebank/greedy-rvnn"]
RECIPES += ["treebank/cvg", "relations/rvnn", "tweets/dag-lstm", "books/skip-thought", "sst/merge-gated"]


@pytest.mark.parametrize("name", RECIPES)
def test_the_column_gives_what_inference_computes_and_any_encoder_learns_from_it(name, transformer, tmp_path):
    recipe, _, shards = tiny_model(Cluster(), name, tmp_path, *contextual(transformer[0]))
    model, rows = semcomp.load(tmp_path / "start"), next(shards.split("train").tables())[:6]
    stored, live = model.outcomes(rows), model.outcomes(rows.drop_columns(STATES))
    for key in stored.keys() - {"part"}:
        np.testing.assert_allclose(stored[key], live[key], rtol=1e-2)
    if name != "books/skip-thought":
        model.backbone.words.transformer = None
    step = Stepper(model.train(), recipe.train)
    losses = [step(rows, number).item() for number in range(12)]
    assert min(losses[6:]) < losses[0]


def test_a_run_leaves_a_folder_that_needs_its_teacher_no_more(transformer, tmp_path):
    source, table = shutil.copytree(transformer[0], tmp_path / "tiny-bert"), write_table(tmp_path / "rows.csv", 60)
    done = run("table/average", tmp_path / "run", source=table, settings=[*contextual(source), "train.epochs=2"])
    shutil.rmtree(source)
    first, second = semcomp.load(done.folder).states(["not good", "good"])
    assert not np.allclose(first["vectors"][1], second["vectors"][0], atol=1e-2)
    assert evaluate(done.folder, "table", source=table)["loss"] == pytest.approx(done.metrics["test"]["loss"], 1e-2)
    assert "tiny-bert" in (done.folder / "model/README.md").read_text()
    assert [name for name, _ in done.model.named_parameters()] == ["task.output.weight", "task.output.bias"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [("words.layers=[2]", "has 1 layers"), ("teacher=starter-embed", "no transformer"), ("teacher=none", "teacher")],
)
def test_what_cannot_give_states_is_refused(transformer, tmp_path, setting, message):
    table = write_table(tmp_path / "rows.csv", 60)
    with pytest.raises(UserError, match=message):
        built(Cluster(), load_recipe("table/average", [*contextual(transformer[0]), setting], source=table))
