"""One pass through the training loop, as a piece of work that can be sent to each worker of a process group."""

from collections.abc import Callable, Generator
from copy import deepcopy
from dataclasses import dataclass

import torch

from semcomp.io.paths import AnyPath
from semcomp.io.shards import Split
from semcomp.serialization.loading import load_model
from semcomp.tasks.gradient import GradientTask
from semcomp.training.batches import steps_per_epoch
from semcomp.training.config import TrainConfig
from semcomp.training.curves import Point
from semcomp.training.loop import Trainer


@dataclass(frozen=True)
class Session:
    """Train the model at `start`, under any other `task`, with checkpoints and curves in `out`; then `finish`.

    A task too large to send to the workers is given as the function that builds it.
    """

    start: AnyPath
    out: AnyPath
    config: TrainConfig
    train: Split
    dev: Split | None = None
    task: GradientTask | Callable[[], GradientTask] | None = None
    finish: Callable[[Trainer], None] | None = None

    @property
    def total_steps(self) -> int:
        return self.config.total_steps(steps_per_epoch(self.train, self.config.batch_size))

    @property
    def stop_sign(self) -> AnyPath:
        """While this file exists, the workers leave at their next dev score."""
        return self.out / ".stop"

    def __call__(self, device: torch.device | str = "cpu", report: Callable[[Point], None] | None = None) -> None:
        for _ in self.curves(device, report):
            pass

    def curves(
        self, device: torch.device | str = "cpu", report: Callable[[Point], None] | None = None
    ) -> Generator[list[Point], None, None]:
        """Does the work, pausing with the curve so far at each dev score but the last. `report` gets each point."""
        model = load_model(self.start)
        if self.task is not None:
            model.task = deepcopy(self.task) if isinstance(self.task, GradientTask) else self.task()
        trainer = Trainer(model.to(device), self.config, self.train, self.dev, self.out)
        for state in trainer.stages(report):
            if any(trainer.step.group.gather(trainer.leader and self.stop_sign.exists())):
                return
            yield state.curve
        if self.finish:
            self.finish(trainer)
