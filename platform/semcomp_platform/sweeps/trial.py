"""A trial in its own process on the cluster."""

import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import torch
from ray import tune

from semcomp.errors import Unavailable, UserError
from semcomp.io.files import read_json
from semcomp.metrics.selection import selection_metric
from semcomp.training.batches import steps_per_epoch
from semcomp.training.curves import Point, read_points
from semcomp.training.learners.learner import Compute, Curves
from semcomp.training.session import Session
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.shipping import unpack
from semcomp_platform.train.job import TrainJob
from semcomp_platform.train.workers import follow

Report = dict[str, Any]


@dataclass(frozen=True)
class TrialWork(Compute):
    """A job for each seed, and the workers that do them. One worker is the trial's own process."""

    jobs: list[TrainJob]
    workers: int
    gpus: int
    cpus: int

    def train(self, session: Session) -> Curves:
        if self.workers == 1:
            session.stop_sign.unlink(missing_ok=True)
            yield from session.curves("cuda" if self.gpus else "cpu")
            return
        try:
            yield from follow(Cluster(), session, self.workers, self.gpus, self.cpus)
        except GeneratorExit:
            # Ray Train's workers would otherwise hold their CPUs to the end of the job.
            session.stop_sign.write_bytes(b"")
            raise

    def _curves(self, job: TrainJob) -> Curves:
        if not (job.out / "metrics.json").exists():
            torch.set_num_threads(self.cpus)
            yield from job.learner.learn(self)

    def reports(self) -> Generator[Report, None, None]:
        """One at each dev score of the first seed, after which the trial may be stopped, and one at the end."""
        first, reported = self.jobs[0], 0
        last_step = first.config.total_steps(steps_per_epoch(first.train, first.config.batch_size))
        with closing(self._curves(first)) as curves:
            for curve in curves:
                report = _progress([point for point in curve if point["step"] < last_step], first)
                if len(report["scores"]) > reported:
                    reported = len(report["scores"])
                    yield report
        for job in self.jobs[1:]:
            for _ in self._curves(job):
                pass
        dev = [read_json(job.out / "metrics.json")["dev"] for job in self.jobs]
        yield _progress(read_points(first.out)[0], first) | {"dev": dev}


def _progress(curve: list[Point], job: TrainJob) -> Report:
    directions = job.task.directions
    scored = [selection_metric(directions, point["dev"], job.config.metric) for point in curve if "dev" in point]
    return {"metric": scored[0][0] if scored else None, "scores": list(accumulate((value for _, value in scored), max))}


class TrialRunner(tune.Trainable):
    """Tune keeps the process for the next trial, which saves importing PyTorch again."""

    def setup(self, config: dict[str, Any]) -> None:
        self.reports = unpack(config["work"]).reports()

    def step(self) -> dict[str, Any]:
        began = time.monotonic()
        try:
            report = next(self.reports)
        except Unavailable as error:
            return {"unavailable": str(error), "done": True}
        except Exception as error:
            report = {"error": str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"}
        result = {"report": report, "seconds": time.monotonic() - began, "done": "dev" in report or "error" in report}
        return result if result["done"] else result | standing(report["scores"])

    def cleanup(self) -> None:
        self.reports.close()

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.cleanup()
        self.setup(new_config)
        return True


def standing(scores: list[float]) -> dict[str, Any]:
    """What ASHA compares trials by."""
    return {"dev_scores": len(scores), "best": scores[-1]}
