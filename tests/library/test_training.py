"""The loop, without Ray Train."""

import json
from copy import deepcopy

import numpy as np
import pyarrow as pa
import pytest
import torch
from sklearn.metrics import accuracy_score, f1_score
from tensorboardX.proto.event_pb2 import Event

import semcomp
from semcomp.engine import FusedCell
from semcomp.errors import Diverged
from semcomp.io.shards import Split, write_arrow
from semcomp.training import batches
from semcomp.training.checkpoints import Checkpoints
from semcomp.training.config import TrainConfig
from semcomp.training.loop import Trainer, score
from semcomp.training.optim.optimizer import Optimizer
from semcomp.training.step import Stepper, freeze
from semcomp_platform.runtime.cluster import Cluster
from support.samples import tiny_model


@pytest.fixture(scope="module")
def setting(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    _, _, shards = tiny_model(Cluster(), "sst/tree-lstm", folder, "encoder.dropout=0.3", "task.phrases=0.5")
    return folder / "start", shards


def trainer(setting, folder, **changes):
    start, shards = setting
    config = TrainConfig(**{"batch_size": 7, "epochs": 3, "learning_rate": 0.02, "patience": None} | changes)
    return Trainer(semcomp.load(start), config, shards.split("train"), shards.split("dev"), folder)


class Killed(Exception):
    pass


@pytest.mark.parametrize(
    "changes",
    [
        {"optimizer": "adam"},
        {"optimizer": "adagrad"},
        {"optimizer": "sgd"},
        {"schedule": "linear", "warmup_steps": 22},
        {"schedule": "cosine", "warmup_steps": 3, "freeze": ["encoder"]},
    ],
    ids=lambda changes: str(next(iter(changes.values()))),
)
def test_a_resumed_run_continues_with_the_same_losses(setting, tmp_path, changes):
    settings = {"checkpoint_every": 4, "averaging": 0.9} | changes
    whole = trainer(setting, tmp_path / "whole", **settings)
    expected = whole.fit().curve

    def kill(point):
        if point["step"] == 24:
            raise Killed

    with pytest.raises(Killed):
        trainer(setting, tmp_path / "broken", **settings).fit(kill)
    resumed = trainer(setting, tmp_path / "broken", **settings)
    assert resumed.state.step == 20 and resumed.state.step % resumed.epoch_steps
    assert resumed.fit().curve == expected
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), rtol=0, atol=0)
    assert [json.loads(line) for line in (tmp_path / "broken/curves.jsonl").read_text().splitlines()] == expected


@pytest.mark.parametrize(
    ("changes", "factors"),
    [
        ({}, [1] * 6),
        ({"warmup_steps": 4}, [1 / 4, 2 / 4, 3 / 4, 1, 1, 1]),
        ({"schedule": "linear"}, [1, 5 / 6, 4 / 6, 3 / 6, 2 / 6, 1 / 6]),
        ({"schedule": "linear", "schedule_words": False}, [1, 5 / 6, 4 / 6, 3 / 6, 2 / 6, 1 / 6]),
        ({"schedule": "linear", "warmup_steps": 2}, [1 / 2, 1, 1, 3 / 4, 2 / 4, 1 / 4]),
        ({"schedule": "cosine", "warmup_steps": 3}, [1 / 3, 2 / 3, 1, 1, 3 / 4, 1 / 4]),
        ({"schedule": "cosine", "warmup_steps": 12}, [step / 12 for step in range(1, 7)]),
    ],
)
def test_both_rates_follow_the_schedule(setting, tmp_path, monkeypatch, changes, factors):
    run = trainer(setting, tmp_path, max_steps=6, optimizer="sgd", word_learning_rate=0.3, **changes)
    bias, dense, of_words, step = run.model.task.output.bias, [], [], run.step.optimizer.step

    def measured(scale, number):
        before, gradient = bias.detach().clone(), bias.grad.clone()
        step(scale, number)
        dense.append(float((before - bias.detach()).norm() / gradient.norm()))

    monkeypatch.setattr(run.step.optimizer, "step", measured)
    monkeypatch.setattr("semcomp.training.optim.optimizer.step_rows", lambda *arguments: of_words.append(arguments[4]))
    run.fit()
    assert dense == pytest.approx([0.02 * factor for factor in factors], rel=1e-3)
    assert of_words == pytest.approx([0.3 * factor if run.config.schedule_words else 0.3 for factor in factors])


@pytest.mark.parametrize(
    ("parts", "prefixes"),
    [
        (["words"], ("backbone.words.",)),
        (["encoder"], ("backbone.encoder.",)),
        (["task"], ("task.",)),
        (["task.output.bias"], ("task.output.bias",)),
        (["encoder.cell"], ("backbone.encoder.cell.",)),
        (["words", "encoder"], ("backbone.",)),
        (["words", "task"], ("backbone.words.", "task.")),
    ],
)
def test_frozen_parts_stay_and_the_others_learn(setting, tmp_path, parts, prefixes):
    run = trainer(setting, tmp_path, max_steps=3, weight_decay=0.1, averaging=0.5, freeze=parts)
    before = semcomp.load(setting[0]).state_dict()
    run.fit()
    still = {name for name, weight in run.model.named_parameters() if torch.equal(weight, before[name])}
    assert still and still == {name for name, _ in run.model.named_parameters() if name.startswith(prefixes)}


def test_freezing_one_weight_of_a_fused_cell_leaves_the_others_their_gradients(setting):
    rows, model = next(setting[1].split("train").tables()), semcomp.load(setting[0])
    cell = model.backbone.encoder.cell
    assert isinstance(cell, FusedCell)

    def gradients(parts):
        freeze(model := semcomp.load(setting[0]).train(), parts)
        torch.manual_seed(0)
        model.loss(model.task.read(rows)).total.backward()
        return {name: own.grad.to_dense() for name, own in model.named_parameters() if own.grad is not None}

    for name, _ in cell.named_parameters("encoder.cell"):
        expected = gradients([])
        del expected[f"backbone.{name}"]
        torch.testing.assert_close(gradients([name]), expected)


@pytest.mark.parametrize(
    ("parts", "message"),
    [(["encodr"], "encodr.*'encoder'"), (["task.out"], r"task\.out"), (["words", "encoder", "task"], r"train\.freeze")],
)
def test_a_misspelt_part_and_freezing_everything_are_refused(setting, tmp_path, parts, message):
    with pytest.raises(semcomp.UserError, match=message):
        trainer(setting, tmp_path, freeze=parts)


def test_a_batch_that_reaches_only_frozen_weights_changes_nothing(tmp_path):
    """A single word is never composed."""
    _, model, shards = tiny_model(
        Cluster(), "sst/average", tmp_path, "encoder=recursive-autoencoder", "parser=balanced"
    )
    rows = next(shards.split("train").tables())[:1].to_pylist()
    lone = {"tokens": ["good"], "left": [-1], "right": [-1], "phrase_labels": [rows[0]["label"]]}
    step = Stepper(model.train(), TrainConfig(freeze=["words", "task"]))
    before = deepcopy(model.state_dict())
    assert step(pa.Table.from_pylist([rows[0] | lone]), 0) > 0
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


def test_the_curves_reach_tensorboard(setting, tmp_path):
    curve = trainer(setting, tmp_path, epochs=1).fit().curve
    (file,) = (tmp_path / "tensorboard").iterdir()
    data, found = file.read_bytes(), {}
    while data:
        length = int.from_bytes(data[:8], "little")
        found |= {value.tag: value.simple_value for value in Event.FromString(data[12 : 12 + length]).summary.value}
        data = data[16 + length :]
    assert found["dev/root_accuracy"] == pytest.approx(curve[-1]["dev"]["root_accuracy"])
    assert found["train/loss"] == pytest.approx(curve[-2]["train"]["loss"])


def test_it_stops_early_and_keeps_the_best_weights(setting, tmp_path):
    run = trainer(setting, tmp_path, epochs=200, patience=2, evaluate_every=3, metric="loss", learning_rate=0.3)
    state = run.fit()
    losses = [point["dev"]["loss"] for point in state.curve if "dev" in point]
    assert state.step == state.best_step + 6 < run.total_steps
    assert score(run.model, run.dev)["loss"] == min(losses) < losses[-1]


def test_a_nan_stops_the_run_and_keeps_the_last_good_checkpoint(setting, tmp_path):
    run = trainer(setting, tmp_path, checkpoint_every=5)

    def poison(point):
        if "dev" in point:
            run.model.task.output.register_forward_hook(lambda module, inputs, output: output * float("nan"))

    with pytest.raises(Diverged, match=r"NaN.*last.safetensors"):
        run.fit(poison)
    model = semcomp.load(setting[0])
    assert Checkpoints(tmp_path / "checkpoints").restore(model, Optimizer(model, run.config)).step == run.epoch_steps
    assert all(weight.isfinite().all() for weight in model.parameters())


def test_batches_by_length_hold_each_row_once_and_resume_where_they_were(tmp_path):
    lengths = np.random.default_rng(0).integers(1, 40, 203)
    write_arrow(pa.table({"row": range(203), "tokens": [["a"] * n for n in lengths]}), file := tmp_path / "shard")

    def rows(grouped, skip=0):
        found = batches.epoch_batches(Split([file], [203]), 10, 0, 0, skip, grouped)
        return [batch["row"].to_pylist() for batch in found]

    def padding(epoch):
        return sum(len(batch) * lengths[batch].max() for batch in epoch) - lengths.sum()

    assert sorted(np.concatenate(rows(True))) == list(range(203)) and rows(True, 7) == rows(True)[7:]
    assert padding(rows(True)) < padding(rows(False)) / 3
    assert (np.diff([lengths[batch].mean() for batch in rows(True)]) < 0).sum() > 5


def test_an_epoch_holds_each_row_once_whatever_the_shards_lengths(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "WINDOW_ROWS", 12)
    runs = [range(11), range(11, 12), range(12, 40), range(40, 43)]
    files = [tmp_path / f"{ids.start}.arrow" for ids in runs]
    for ids, file in zip(runs, files, strict=True):
        write_arrow(pa.table({"id": list(ids)}), file)
    split = Split(files, [len(ids) for ids in runs])

    def order(epoch, skip=0):
        return [rows["id"].to_pylist() for rows in batches.epoch_batches(split, 5, 0, epoch, skip)]

    assert [len(ids) for ids in order(0)] == [5] * 8 + [3]
    assert sorted(np.concatenate(order(0))) == list(range(43)) and order(0) != order(1)
    assert all(order(0, skip) == order(0)[skip:] for skip in range(9))
    shares = [table["id"].to_pylist() for rank in range(4) for table in split.share(rank, 4)]
    assert np.concatenate(shares).tolist() == list(range(43))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["compiled", "as on a GPU"])
def test_the_word_table_follows_row_wise_adagrad(dtype):
    table = torch.nn.Embedding(5, 3, sparse=True, dtype=dtype)
    expected, squares = table.weight.detach().numpy().copy(), np.zeros(5)
    optimizer = Optimizer(table, TrainConfig(word_learning_rate=0.1))
    for number, rows in enumerate([[1, 3, 1], [3, 4]]):
        pull = torch.randn(len(rows), 3, dtype=dtype)
        table(torch.tensor(rows)).backward(pull)
        optimizer.step(0.5, number)
        gradient = np.zeros((5, 3))
        np.add.at(gradient, rows, 0.5 * pull.numpy())
        squares += (gradient**2).mean(axis=1)
        expected -= 0.1 * gradient / np.sqrt(squares + 1e-8)[:, None]
    np.testing.assert_allclose(table.weight.detach(), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["sst-binary/tree-lstm", "sst/bilstm"])
def test_the_metrics_are_those_of_the_predictions(tmp_path, name):
    recipe, model, shards = tiny_model(Cluster(), name, tmp_path, "train.max_steps=12")
    Trainer(model, recipe.train, shards.split("train"), shards.split("dev"), tmp_path).fit()
    rows = next(shards.split("train").tables()).to_pylist()
    gold, said = [row["label"] for row in rows], [p["label"] for p in model.predict([row["text"] for row in rows])]
    metrics = score(model, shards.split("train"))
    assert metrics["root_accuracy"] == pytest.approx(accuracy_score(gold, said))
    assert metrics["macro_f1"] == pytest.approx(f1_score(gold, said, average="macro"))
    labelled = sum(label is not None for row in rows for label in row["phrase_labels"])
    batch = model.task.read(pa.Table.from_pylist(rows))
    assert metrics["phrase_count"] == labelled == model.task.loss(model.backbone, batch).items
