"""What every registered recipe must do, at a tiny size. Where a model's type rules a clause out, it must refuse."""

from fnmatch import fnmatchcase
from functools import cache, partial

import numpy as np
import pytest
import torch

import semcomp
from semcomp.engine import has_bfloat16
from semcomp.serialization.unpackaged import name_of
from semcomp.training.config import TrainConfig
from semcomp.training.loop import gathered_outcomes
from semcomp.training.step import Stepper
from semcomp_platform import load_recipe
from semcomp_platform.recipes.names import recipe_names
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.train.workers import on_workers
from support.samples import UNTAUGHT, learn_from_tallies, tiny_model
from support.team_work import StepEveryCase, take_steps, uneven
from support.whole_batch import InBatchSoftmax

TEXTS = ["the film is not good", "good", "This plot was very dull, but the cast is so funny. Unheard-of words!"]
TEXTS += ["the music is warm and " * 60]

SAME_MODEL = {f"sst-binary/{name}": f"sst/{name}" for name in ("average", "rntn", "rvnn")}
SAME_MODEL |= {"table/bilstm": "sst/bilstm"}
"""Recipes that put another's model on another corpus. Only `make test-matrix` takes them through every clause."""

cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
every_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=cuda)])


ABLE = {
    "snli/features snli/lstm-attention snli/decomposable* snli/esim snli/him snli/match-lstm snli/lstmn snli/nti "
    "snli/reread-lstm snli/btree-lstm": "gradient pairs",
    "match/*": "gradient pairs matching",
    "snli/spinn-pi snli/tree-cnn sick/*": "gradient pairs vectors phrases",
    "snli/* multinli/* table/*pairs": "gradient pairs vectors states",
    "*naive-bayes */svm tweets/majority tweets/pmi-lexicon": "counting labels",
    "table/classify": "fitting labels vectors",
    "phrases/*": "counting vectors",
    "treebank/pcfg": "counting parses",
    "treebank/*": "gradient parses vectors phrases",
    "books/autoencoder distill/fast distill/roles search/*": "gradient vectors",
    "books/recursive-autoencoder whole-batch": "gradient vectors phrases",
    "books/language-model": "gradient text",
    "books/*": "gradient text vectors states",
    "words/* distill/words": "gradient vectors states",
    "ag-news/* sst/cnn sst/dcnn": "gradient labels vectors",
    "tweets/dag-lstm": "gradient labels vectors states",
    "*/average */bilstm sst/bytenet sst/gru sst/lstm sst/peephole-lstm sst/rnn": "gradient labels vectors states",
    "relations/* sst/* sst-binary/* */tree-lstm": "gradient labels vectors phrases",
}
"""What each recipe's model can do, stated apart from its own flags. The first line with a pattern that fits holds."""

WHOLE_BATCH = "whole-batch"


def able(name):
    return next(set(own.split()) for key, own in ABLE.items() if any(fnmatchcase(name, one) for one in key.split()))


def every_model(ability=None):
    names = [name for name in recipe_names() if not ability or ability in able(name)]
    cases = [pytest.param(name, marks=[pytest.mark.matrix] if name in SAME_MODEL else []) for name in names]
    return pytest.mark.parametrize("name", cases)


def allowed(name, ability, attempt):
    """Where the recipe should lack the ability, a real attempt must be refused."""
    if ability in able(name):
        return True
    with pytest.raises(semcomp.UserError, match=f"This {load_recipe(name).encoder['name']} model"):
        attempt()
    return False


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """Gives the folder of a recipe's model before any step, its training settings, and its shards."""

    @cache
    def build(name):
        folder, settings = tmp_path_factory.mktemp("contract"), []
        if name == WHOLE_BATCH:
            name, settings = "synthetic/tree-lstm", [f"task={name_of(InBatchSoftmax)}"]
        recipe, _, shards = tiny_model(Cluster(), name, folder, *settings)
        # Adam and AdaGrad scale a gradient that is all rounding error up to a full step; SGD shows the gradients.
        # The greedy parser's loss is a sum over a sentence's nodes. At 0.5 it diverges, which magnifies any rounding.
        rate = 0.05 if name == "treebank/greedy-rvnn" else 0.5
        config = recipe.train.model_copy(update={"optimizer": "sgd", "learning_rate": rate})
        return folder / "start", config, shards

    return build


@pytest.fixture(scope="module")
def two_workers(request, case):
    """Gives a recipe's results by rank. The workers start once a device, for every selected test that asks for them."""
    asked = [item.callspec.params for item in request.session.items if "two_workers" in item.fixturenames]

    @cache
    def start(device):
        if device == "cuda" and torch.cuda.device_count() < 2:
            pytest.skip("needs two CUDA devices")
        if (cluster := request.getfixturevalue("ray_cluster")).resources()["CPU"] < 2:
            pytest.skip("needs two CPUs")
        names = {own["name"] for own in asked if own["device"] == device and "gradient" in able(own["name"])}
        return on_workers(cluster, StepEveryCase([case(name) for name in sorted(names)]), 2, device == "cuda")

    def results(name, device):
        start(device).result()
        return [torch.load(case(name)[0].parent / f"{device}-{rank}.pt", weights_only=False) for rank in (0, 1)]

    return results


@pytest.mark.parametrize(("name", "other"), SAME_MODEL.items())
def test_a_recipe_that_is_left_to_the_matrix_has_the_others_model(case, name, other):
    def parts(name):
        config = semcomp.load(case(name)[0]).config
        return config.tokenizer, config.words, config.encoder, config.task, config.parser

    assert parts(name) == parts(other) and other not in SAME_MODEL


@pytest.mark.parametrize("name", recipe_names())
def test_a_model_claims_what_it_can_do_and_no_more(case, name):
    assert semcomp.load(case(name)[0]).abilities == able(name)


@every_model()
@every_device
def test_overfits_one_batch(case, name, device):
    start, _, shards = case(name)
    model = semcomp.load(start, device).train()
    # Eight narrow layers of ReLUs all go dark at the rate that suits the others.
    config = TrainConfig(learning_rate=0.005 if model.backbone.encoder.reads_spelling else 0.05, word_learning_rate=0.3)
    rows = next(shards.split("train").tables())[:3]
    if allowed(name, "gradient", lambda: Stepper(model, config)):
        step = Stepper(model, config)
        first = step(rows, 0).item()
        # A bag of words cannot tell all of a sentence's phrases apart, so the loss need not vanish.
        assert any(step(rows, number).item() < 0.2 * first for number in range(1, 150))
    else:
        rows = rows.drop_columns(["phrase_labels"] * ("phrase_labels" in rows.schema.names))
        if model.config.task["name"] in ("pmi", "majority"):
            # A lexicon learns from the two polarities alone, and the majority can fit only one.
            table, kinds = next(shards.split("train").tables()), 1 + model.task.spreads
            rows = table.take([table["label"].index(label).as_py() for label in ("positive", "negative")[:kinds]])
        learn_from_tallies(model, [rows] * 50)
        metrics = model.task.metrics(model.eval().outcomes(rows))
        assert metrics["accuracy" if model.labels else "f1" if model.task.parses else "coverage"] == 1


@pytest.mark.skipif(not has_bfloat16(torch.device("cpu")), reason="needs a processor with bfloat16")
@every_model("gradient")
def test_a_step_in_bfloat16_has_nearly_the_same_loss(case, name):
    start, config, shards = case(name)
    rows = next(shards.split("train").tables())[:20]

    def losses(precision):
        step = Stepper(semcomp.load(start).train(), config.model_copy(update={"precision": precision}))
        return [step(rows, number).item() for number in range(3)]

    full, half = losses("float32"), losses("bfloat16")
    assert half == pytest.approx(full, rel=0.02)
    assert half != full, "No product was taken in bfloat16."


@every_model()
@every_device
def test_a_text_is_the_same_alone_and_in_a_batch(case, name, device):
    model = semcomp.load(case(name)[0], device)
    if allowed(name, "vectors", lambda: model.encode(TEXTS)):
        together = model.encode(TEXTS)
        assert together.dtype == np.float32 and together.shape == (len(TEXTS), model.size)
        assert len(np.unique(together, axis=0)) == len(TEXTS)
        np.testing.assert_allclose(np.concatenate([model.encode([text]) for text in TEXTS]), together, atol=1e-5)
        assert model.encode([]).shape == (0, model.size)
    if allowed(name, "pairs", lambda: model.predict_pair_tokens([["a"], ["b"]])):
        pairs = list(zip(TEXTS, TEXTS[1:] + TEXTS[:1], strict=True))
        for pair, result in zip(pairs, model.predict(pairs), strict=True):
            (alone,) = model.predict([pair])
            verdict = "score" if name.startswith("match/") else "probabilities"
            assert alone[verdict] == pytest.approx(result[verdict], abs=1e-5)
            assert ("alignment" in result) == model.backbone.encoder.reads_pairs
            np.testing.assert_allclose(alone.get("alignment", 0), result.get("alignment", 0), atol=1e-5)
    if "parses" in able(name):
        assert [model.predict([text])[0] for text in TEXTS] == model.predict(TEXTS)
    elif allowed(name, "labels", lambda: model.predict_tokens([["a"]])):
        marked = "entities" in model.task.columns
        texts = [f"<e1>It</e1> said {text} of <e2>the film</e2>" for text in TEXTS] if marked else TEXTS
        for text, result in zip(texts, model.predict(texts), strict=True):
            assert model.predict([text])[0]["probabilities"] == pytest.approx(result["probabilities"], abs=1e-5)
            assert ("phrases" in result) == ("phrases" in model.abilities and not marked)


@every_model()
@every_device
def test_save_then_load_gives_the_same_outputs(case, name, device, tmp_path):
    start, config, shards = case(name)
    model, rows = semcomp.load(start, device, precision="float32"), next(shards.split("train").tables())
    if "gradient" in model.abilities:
        Stepper(model.train(), config)(rows, 0)
    model.eval().save(tmp_path / "model")
    loaded = semcomp.load(tmp_path / "model", device, precision="float32")
    assert loaded.task.metrics(loaded.outcomes(rows)) == pytest.approx(model.task.metrics(model.outcomes(rows)))
    if "vectors" in model.abilities:
        np.testing.assert_allclose(loaded.encode(TEXTS), model.encode(TEXTS), rtol=0, atol=1e-6 * (device == "cuda"))


def assert_same_steps(case, results, device):
    """Two workers end as each other, and but for rounding as one worker does. Gives the latter's model."""
    first, second = results
    torch.testing.assert_close(first["weights"], second["weights"], rtol=0, atol=0)
    np.testing.assert_equal(*([one["losses"], one["outcomes"]] for one in results))
    model, losses = take_steps(*case, device)
    assert first["losses"] == pytest.approx(losses, rel=1e-4)
    torch.testing.assert_close(first["weights"], model.state_dict(), rtol=1e-4, atol=1e-5, check_device=False)
    before = semcomp.load(case[0], device).state_dict()
    unchanged = [key for key, weight in model.named_parameters() if torch.equal(weight, before[key])]
    assert [key for key in unchanged if not key.startswith(UNTAUGHT)] == []
    return model


@pytest.mark.slow
@every_model()
@every_device
def test_two_workers_agree_with_each_other_and_with_one(case, two_workers, name, device):
    start, config, shards = case(name)
    if allowed(name, "gradient", lambda: Stepper(semcomp.load(start), config)):
        first, _ = results = two_workers(name, device)
        model, split = assert_same_steps(case(name), results, device), uneven(shards)
        theirs, own = first["outcomes"], gathered_outcomes(model, split)
        assert model.task.metrics(theirs)["count"] == len(split)
        np.testing.assert_equal(theirs, first["unaided"])
        # The two runs' weights differ by rounding, and a model this young has near ties. So ranks and counts of right
        # answers may differ, and it is the numbers behind them that are compared.
        for key in own:
            if own[key].dtype.kind == "f":
                np.testing.assert_allclose(theirs[key], own[key], rtol=1e-5, atol=1e-6, err_msg=key)
            elif not key.endswith("_right"):
                np.testing.assert_array_equal(theirs[key], own[key], err_msg=key)


@pytest.mark.slow
@pytest.mark.parametrize("name", [WHOLE_BATCH])
@every_device
def test_a_loss_over_the_whole_batch_is_the_same_on_two_workers_as_on_one(case, two_workers, name, device):
    """The shares are of three rows and four, and the last batch has one row."""
    assert case(name)[1].batch_size == 7
    assert_same_steps(case(name), two_workers(name, device), device)


@every_model("counting")
def test_counts_are_the_same_however_the_rows_are_sharded(case, name):
    start, _, shards = case(name)
    model, whole, rows = semcomp.load(start), semcomp.load(start), next(shards.split("train").tables())
    learn_from_tallies(model, [rows[:1], rows[1:30], rows[30:]])
    torch.testing.assert_close(model.state_dict(), whole.state_dict())
    if model.labels:
        np.testing.assert_allclose(model.outcomes(rows)["losses"], whole.outcomes(rows)["losses"], atol=0.01)
    assert not model.task.parses or model.backbone.encoder.folds == whole.backbone.encoder.folds


@every_model()
def test_states_and_phrases_are_the_same_alone_and_in_a_batch(case, name):
    model = semcomp.load(case(name)[0])
    for ability, per_token in (("states", 1), ("phrases", 2)):
        if allowed(name, ability, partial(ask := getattr(model, ability), TEXTS)):
            for text, result in zip(TEXTS[:3], ask(TEXTS), strict=False):
                assert len(result["vectors"]) == per_token * (len(result["tokens"]) - 1) + 1
                np.testing.assert_allclose(ask([text])[0]["vectors"], result["vectors"], atol=1e-5)


@every_model()
def test_what_is_written_for_a_text_does_not_depend_on_the_others(case, name):
    model, settings = semcomp.load(case(name)[0]), {"how": "sample", "longest": 4}
    if allowed(name, "text", partial(model.generate, TEXTS)):
        together = [one | {"source": 0} for one in model.generate(TEXTS[:2], **settings) if one["source"] == 1]
        assert together and together == model.generate(TEXTS[1:2], **settings)
