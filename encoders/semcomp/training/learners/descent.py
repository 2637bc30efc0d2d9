"""Learning by gradient."""

import warnings
from contextlib import suppress

import torch

from semcomp.errors import unknown
from semcomp.model import Model
from semcomp.serialization.loading import load_model
from semcomp.training.learners.learner import Compute, Curves, Learned, Learner
from semcomp.training.loop import Trainer, gathered_outcomes, score
from semcomp.training.session import Session
from semcomp.training.step import weights_to_freeze

_TRIAL_ROWS = 64


class GradientLearner(Learner):
    def check(self) -> None:
        if (config := self.job.config).freeze or config.metric:
            weights_to_freeze(model := load_model(self.job.start), config.freeze)
        if config.metric:
            with torch.random.fork_rng(devices=[]), warnings.catch_warnings(action="ignore"):
                self._check_metric(model, config.metric)

    def _check_metric(self, model: Model, metric: str) -> None:
        """A task names its metrics only by giving them, so the untrained model is scored on a few rows of dev.

        Some metrics are given only where there are rows of their kind, so all of dev is scored before one is refused.
        """
        with suppress(ValueError, ArithmeticError):
            if metric in model.task.metrics(model.outcomes(next(self.job.dev.tables())[:_TRIAL_ROWS])):
                return
        if metric not in (metrics := score(model, self.job.dev)):
            raise unknown("train.metric", metric, metrics)

    def learn(self, compute: Compute) -> Curves:
        job = self.job
        yield from compute.train(Session(job.start, job.out, job.config, job.train, job.dev, finish=self._finish))

    def _finish(self, trainer: Trainer) -> None:
        state = trainer.state
        course = {"steps": state.step, "best_step": state.best_step, "step_seconds": round(state.step_seconds, 2)}
        course["epochs"] = round(state.step / trainer.epoch_steps, 3)
        self.job.finish(trainer.model, Learned(course, gathered_outcomes(trainer.model, self.job.dev)))
