"""A job from its start to its end, in this process or on workers, with its progress on show."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from semcomp.training.curves import Point
from semcomp.training.learners.learner import Compute, Curves, Job
from semcomp.training.session import Session
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import map_shards
from semcomp_platform.runtime.progress import progress_bar
from semcomp_platform.train.workers import follow, worker_count

log = logging.getLogger(__name__)


class _Progress:
    """A bar, and a line for each dev score. After a worker is lost, points may come again."""

    def __init__(self, total: int, advance_to: Callable[[int], None]) -> None:
        self.total, self.advance_to, self.shown = total, advance_to, 0
        self.first: tuple[int, float] | None = None

    def __call__(self, *points: Point) -> None:
        self.advance_to(points[-1]["step"])
        self.first = self.first or (points[-1]["step"], time.monotonic())
        for point in points:
            if "dev" in point and point["step"] > self.shown:
                log.info(_dev_line(point, self.first, self.total))
                self.shown = point["step"]


@dataclass(frozen=True)
class ClusterCompute(Compute):
    """Shards go to Ray Data and the training loop to Ray Train, unless the work is small."""

    cluster: Cluster
    workers: int = 1
    gpus_per_worker: int = 0

    def map(self, work: Callable[[Any], Any], parts: Sequence[Any], title: str, rows: int) -> list[Any]:
        return map_shards(self.cluster, work, parts, title, rows=rows)

    def train(self, session: Session) -> Curves:
        here = self.cluster.in_process(len(session.train) + len(session.dev or ()), self.workers)
        where = "in this process" if here else f"on {worker_count(self.workers)}"
        log.info(f"Training for at most {session.total_steps:,} steps {where}.")
        with progress_bar("Training", session.total_steps) as advance_to:
            progress = _Progress(session.total_steps, advance_to)
            if here:
                self._train_here(session, progress)
                return
            for curve in follow(self.cluster, session, self.workers, self.gpus_per_worker):
                progress(*curve)
                yield curve

    def _train_here(self, session: Session, progress: _Progress) -> None:
        """The caller keeps its random numbers and its gradient mode."""
        session.stop_sign.unlink(missing_ok=True)
        with (
            torch.random.fork_rng(devices=[0] if self.gpus_per_worker else []),
            torch.inference_mode(False),
            torch.enable_grad(),
        ):
            session("cuda" if self.gpus_per_worker else "cpu", progress)


def fit(cluster: Cluster, job: Job, workers: int = 1, gpus_per_worker: int = 0) -> None:
    for _ in job.learner.learn(ClusterCompute(cluster, workers, gpus_per_worker)):
        pass


def _dev_line(point: Point, first: tuple[int, float], total: int) -> str:
    scores = ", ".join(f"{name} {value:.4f}" for name, value in point["dev"].items() if not name.endswith("count"))
    line = f"Epoch {point['epoch']:g}, dev: {scores}"
    if first[0] < point["step"] < total:
        seconds = (time.monotonic() - first[1]) * (total - point["step"]) / (point["step"] - first[0])
        line += f"; at most {int(seconds // 60)}:{int(seconds % 60):02} left"
    return line
