"""What the three kinds of learning share: the job, the machines that do it, and what comes of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, ClassVar, NamedTuple, TypeVar

from semcomp.io.paths import AnyPath
from semcomp.io.shards import Split, read_shard
from semcomp.model import Model
from semcomp.registry import TASKS
from semcomp.serialization.config import read_config
from semcomp.serialization.loading import load_model
from semcomp.tasks.fitting import Baseline
from semcomp.tasks.task import Outcomes, Task
from semcomp.training.config import TrainConfig
from semcomp.training.curves import Point
from semcomp.training.session import Session

T = TypeVar("T")
R = TypeVar("R")

Curves = Generator[list[Point], None, None]
"""Work that pauses with its learning curve so far, whenever that has grown."""


class Learned(NamedTuple):
    """`course` has the steps and epochs that it took. The others are as in `semcomp.tasks.fitting.Fitted`.

    `score` gives the model's outcomes for a split, if the learner has workers to find them.
    """

    course: dict[str, Any]
    dev: Outcomes
    baselines: Mapping[str, Baseline] = {}
    choices: Mapping[str, Any] = {}
    suspects: Sequence[dict[str, Any]] = ()
    score: Callable[[Split], Outcomes] | None = None


class Compute:
    """Where a learner's work is done. This does it in the calling process; the platform's, on a cluster."""

    def map(self, work: Callable[[T], R], parts: Sequence[T], title: str, rows: int) -> list[R]:
        """`work` on each part, in order. The parts stand for so many `rows` in all."""
        return list(map(work, parts))

    def train(self, session: Session) -> Curves:
        yield from session.curves()


@dataclass(frozen=True)
class Job(ABC):
    """Train the model at `start` in the run folder `out`. No one will score the `spare` rows, so they may be used."""

    start: AnyPath
    out: AnyPath
    config: TrainConfig
    train: Split
    dev: Split
    spare: Split

    @property
    def task(self) -> type[Task]:
        kind: type[Task] = TASKS.find(read_config(self.start)[1]["model"]["task"]["name"])
        return kind

    @property
    def learner(self) -> "Learner":
        learner: Learner = resolve_name(self.task.learner)(self)
        return learner

    @abstractmethod
    def finish(self, model: Model, learned: Learned) -> None:
        """Called with the trained model, on every worker that has it."""


@dataclass(frozen=True)
class Learner(ABC):
    """`settings` are those of `train` that it goes by, if not all."""

    job: Job
    settings: ClassVar[set[str] | None] = None

    def check(self) -> None:  # noqa: B027
        """Refuse, before the first step, what would fail later."""

    @abstractmethod
    def learn(self, compute: Compute) -> Curves:
        """Do the job, ending in its `finish`."""


@dataclass
class Tally:
    """The task's `tally` of a shard. A worker loads the model once for all that it is given."""

    start: AnyPath

    @cached_property
    def model(self) -> Any:
        return load_model(self.start)

    def __call__(self, shard: AnyPath) -> Any:
        return self.model.task.tally(self.model.backbone, read_shard(shard))
