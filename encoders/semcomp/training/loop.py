"""The one training loop. It needs no Ray; Ray Train runs it on each worker of a process group."""

import math
import time
from collections.abc import Callable, Iterator

import torch

from semcomp.errors import Diverged, UserError
from semcomp.io.paths import AnyPath
from semcomp.io.shards import Split
from semcomp.metrics.selection import selection_metric
from semcomp.model import Model
from semcomp.tasks.task import Metrics, Outcomes, joined
from semcomp.training.batches import epoch_batches, steps_per_epoch
from semcomp.training.checkpoints import Checkpoints, State
from semcomp.training.config import TrainConfig
from semcomp.training.curves import CurveWriter
from semcomp.training.distributed import ProcessGroup
from semcomp.training.step import Stepper

LOG_EVERY = 25
"""Steps between points of the loss curve. In between, the host never waits for a GPU's result."""


def gathered_outcomes(model: Model, split: Split) -> Outcomes:
    """In the rows' order, with every row scored once by one worker."""
    group = ProcessGroup()
    mine = joined([model.outcomes(rows) for rows in split.share(group.rank, group.world_size)])
    return joined(group.gather(mine))


def score(model: Model, split: Split) -> Metrics:
    return model.task.metrics(gathered_outcomes(model, split))


class Trainer:
    """Trains from the last checkpoint in `folder`, or from the model's weights if there is none.

    With no `dev`, it takes every step and keeps the last weights.
    """

    def __init__(self, model: Model, config: TrainConfig, train: Split, dev: Split | None, folder: AnyPath) -> None:
        if dev is not None and not (len(train) and len(dev)):
            raise UserError(f"There are {len(train)} training rows and {len(dev)} dev rows; give some of each.")
        self.model, self.config, self.train, self.dev, self.folder = model, config, train, dev, folder
        self.epoch_steps = steps_per_epoch(train, config.batch_size)
        self.total_steps = config.total_steps(self.epoch_steps)
        self.step = Stepper(model, config, self.total_steps)
        self.leader = self.step.group.rank == 0
        self.checkpoints = Checkpoints(folder / "checkpoints")
        self.state = self.checkpoints.restore(model.network, self.step.optimizer)
        # The curve has the metric itself, whichever way the task said that it points when the checkpoint was written.
        for point in self.state.curve:
            if "dev" in point and point["step"] == self.state.best_step:
                self.state.best_score = self._selection_score(point["dev"])
        self._listeners: list[Callable[[dict], None]] = []

    def fit(self, report: Callable[[dict], None] | None = None) -> State:
        """Train to the end, and leave the model with the weights that scored best on dev. `report` gets each point."""
        for _ in self.stages(report):
            pass
        return self.state

    def stages(self, report: Callable[[dict], None] | None = None) -> Iterator[State]:
        """`fit`, pausing after each dev score that is not the last, once its checkpoint is written."""
        state = self.state
        if self.leader:
            self._listeners = [CurveWriter(self.folder, state.curve).add, *([report] if report else [])]
        try:
            if state.step == 0 and self.dev:
                self._save()
            while not self._finished():
                yield from self._train_epoch()
            if self.dev and state.scored_step < state.step:
                self._score(self.dev)
                self._save()
        finally:
            self.model.eval()
        if self.dev:
            self.checkpoints.restore_best(self.model.network, state)

    def _finished(self) -> bool:
        return self.state.step >= self.total_steps or self.state.stale_scores >= (self.config.patience or math.inf)

    def _train_epoch(self) -> Iterator[State]:
        config, state = self.config, self.state
        epoch, done = divmod(state.step, self.epoch_steps)
        losses, began = [], time.perf_counter()
        self.model.train()
        batches = epoch_batches(self.train, config.batch_size, config.seed, epoch, done, config.group_by_length)
        for batch in self.step.read_ahead(batches):
            losses.append(self.step.take(batch, state.step))
            state.step += 1
            scoring = self.dev if state.step % config.steps_between_scores(self.epoch_steps) == 0 else None
            saving = scoring or state.step % (config.checkpoint_every or math.inf) == 0
            saving = saving or (not self.dev and self._finished())
            if saving or state.step % LOG_EVERY == 0 or state.step % self.epoch_steps == 0 or self._finished():
                loss = torch.stack(losses).mean().item()
                self._require_finite(math.isfinite(loss))
                self._record({"train": {"loss": loss}})
                state.step_seconds += time.perf_counter() - began
                if scoring:
                    self._score(scoring)
                if saving:
                    self._save()
                if self._finished():
                    return
                if scoring:
                    yield state
                losses, began = [], time.perf_counter()

    def _require_finite(self, finite: bool) -> None:
        if not finite:
            raise Diverged(
                f"Training stopped at step {self.state.step} because the loss or a weight is NaN or infinite; the "
                f"last good checkpoint is {self.checkpoints.last}, and a lower train.learning_rate or a train.clip "
                "should help."
            )

    def _record(self, values: dict) -> None:
        point = {"step": self.state.step, "epoch": round(self.state.step / self.epoch_steps, 3), **values}
        self.state.curve.append(point)
        for listener in self._listeners:
            listener(point)

    def _selection_score(self, metrics: Metrics) -> float:
        return selection_metric(self.model.task.directions, metrics, self.config.metric)[1]

    def _score(self, dev: Split) -> None:
        state = self.state
        self.model.eval()
        with self.step.optimizer.averaged():
            metrics = score(self.model, dev)
            self._require_finite(math.isfinite(metrics.get("loss", 0)))
            value = self._selection_score(metrics)
            state.scored_step = state.step
            state.stale_scores += 1
            if state.best_score is None or value > state.best_score:
                state.best_step, state.best_score, state.stale_scores = state.step, value, 0
                if self.leader:
                    self.checkpoints.save_best(self.model.network, state)
        self._record({"dev": metrics})
        self.model.train()

    def _save(self) -> None:
        self._require_finite(all(bool(weight.sum().isfinite()) for weight in self.model.parameters()))
        if self.leader:
            self.checkpoints.save(self.model.network, self.step.optimizer, self.state)
        self.step.group.gather(None)
