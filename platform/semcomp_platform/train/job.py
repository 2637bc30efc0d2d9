"""What each worker of a run does. It needs no Ray."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any

import torch

from semcomp.distributed import ProcessGroup
from semcomp.io.files import write_json
from semcomp.io.paths import AnyPath
from semcomp.io.shards import Split, read_shard
from semcomp.loading import load_model
from semcomp.model import Model
from semcomp.optim.config import TrainConfig
from semcomp.registry import TASKS
from semcomp.serialization.config import read_config
from semcomp.serialization.overlap import hashes_of, texts_of, union
from semcomp.tasks.fitting import Fitted, FittingTask
from semcomp.tasks.task import Task
from semcomp.training.batches import steps_per_epoch
from semcomp.training.curves import Curves, Point
from semcomp.training.loop import Trainer, gathered_outcomes
from semcomp_platform.scoring.task_result import keep_own_result
from semcomp_platform.train.findings import keep_findings

FORMAT_VERSION = 1
"""Of `metrics.json`."""


@dataclass(frozen=True)
class TrainJob:
    """Train the model at `start` in the run folder `out`, score it on `scored`, and record `about` in it.

    A task that holds rows out by itself learns from dev in the end, and from any `spare` rows.
    """

    start: AnyPath
    out: AnyPath
    config: TrainConfig
    train: Split
    scored: dict[str, Split]
    about: dict[str, Any]
    spare: Split | None = None

    @property
    def counted(self) -> Split:
        """The shards that are tallied, with any of dev's last."""
        if not issubclass(self.task, FittingTask):
            return self.train
        splits = [self.train, *([self.spare] if self.spare else []), self.scored["dev"]]
        return Split([file for own in splits for file in own.files], [rows for own in splits for rows in own.rows])

    @property
    def total_steps(self) -> int:
        return self.config.total_steps(steps_per_epoch(self.train, self.config.batch_size))

    @property
    def rows(self) -> int:
        return len(self.train) + sum(map(len, self.scored.values()))

    @property
    def stop_sign(self) -> AnyPath:
        """While this file exists, the workers leave at their next dev score."""
        return self.out / ".stop"

    @property
    def task(self) -> type[Task]:
        kind: type[Task] = TASKS.find(read_config(self.start)[1]["model"]["task"]["name"])
        return kind

    def __call__(self, device: torch.device | str = "cpu", report: Callable[[Point], None] | None = None) -> None:
        for _ in self.curves(device, report):
            pass

    def curves(
        self, device: torch.device | str = "cpu", report: Callable[[Point], None] | None = None
    ) -> Generator[list[Point], None, None]:
        """Does the job, pausing with the curve so far at each dev score but the last. `report` gets each point."""
        if self.task.counts:
            self.settle(list(map(self.tally, self.counted.files)))
            return
        model = load_model(self.start).to(device)
        trainer = Trainer(model, self.config, self.train, self.scored["dev"], self.out)
        for state in trainer.stages(report):
            if any(trainer.step.group.gather(trainer.leader and self.stop_sign.exists())):
                return
            yield state.curve
        state = trainer.state
        course = {"steps": state.step, "best_step": state.best_step, "step_seconds": round(state.step_seconds, 2)}
        self._finish(model, course | {"epochs": round(state.step / trainer.epoch_steps, 3)})

    def tally(self, shard: AnyPath) -> Any:
        """For a model that learns by counting: what one training shard adds."""
        model: Any = load_model(self.start)
        return model.task.tally(model.backbone, read_shard(shard))

    def settle(self, tallies: list[Any]) -> None:
        """The rest of such a model's job. Its learning curve is one point."""
        model: Any = load_model(self.start)
        fitted, dev = None, len(self.scored["dev"].files)
        if isinstance(model.task, FittingTask):
            fitted = model.task.fit(tallies[:-dev], tallies[-dev:], self.config.seed)
            if model.seen is not None:
                model.seen = union(model.seen, hashes_of(texts_of(self.counted.tables())))
        else:
            model.task.settle(tallies)
        self._finish(model, {"steps": 0, "epochs": 1}, fitted)

    def _finish(self, model: Model, course: dict[str, Any], fitted: Fitted | None = None) -> None:
        outcomes = {
            name: fitted.dev if fitted and name == "dev" else gathered_outcomes(model, split)
            for name, split in self.scored.items()
        }
        if ProcessGroup().rank == 0:
            metrics = {name: model.task.metrics(own) for name, own in outcomes.items()}
            if model.task.counts:
                Curves(self.out, [{"step": 0, "epoch": 1, "dev": metrics["dev"]}])
            warned = {"warnings": found} if (found := model.task.warnings(metrics["dev"])) else {}
            model.about = self.about | {"metrics": metrics} | warned | ({"choices": fitted.choices} if fitted else {})
            model.save(self.out / "model")
            last, findings = (
                list(outcomes)[-1],
                keep_findings(self.out, model.task, fitted, self.scored) if fitted else {},
            )
            rivals = {name: own[last] for name, own in findings.get("baselines", {}).items()}
            result = keep_own_result(self.out, model, last, self.scored[last], outcomes[last], rivals)
            if fitted:
                findings["errors"] = result.details.get("errors", {})
            facts: dict[str, Any] = {"subset": subset} if (subset := self.about["data"].get("subset")) else {}
            facts |= warned | findings | {"training": course, "format_version": FORMAT_VERSION}
            write_json(self.out / "metrics.json", metrics | facts)
