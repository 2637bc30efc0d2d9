"""`sweep.json`: all that a sweep needs to go on after a kill."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal

from semcomp.errors import UserError
from semcomp.io.paths import AnyPath
from semcomp.metrics.selection import Direction, direction, selection_metric
from semcomp.registry import TASKS
from semcomp.tasks.task import Metrics
from semcomp_platform.recipes.schema import Recipe
from semcomp_platform.train.resuming import RECORD_FORMAT, require_same
from semcomp_platform.train.run_folder import RunFolder


@dataclass
class Trial:
    """One point of the search space. Only its first seed can be stopped early.

    scores:  after each dev score of the first seed, the best so far, with the sign that makes higher better
    dev:     the dev metrics of each seed, once all have finished
    seconds: spent in its runs, over all attempts
    directions: its task's; they are not stored
    """

    number: int
    settings: dict[str, Any]
    status: Literal["running", "stopped", "finished", "failed"] = "running"
    metric: str | None = None
    scores: list[float] = field(default_factory=list)
    dev: list[Metrics] = field(default_factory=list)
    seconds: float = 0
    error: str | None = None
    directions: Mapping[str, Direction] = field(default_factory=dict)

    @property
    def score(self) -> float | None:
        """The mean over its seeds; before it has finished, the first seed's best."""
        if self.dev:
            return fmean(selection_metric(self.directions, metrics, self.metric)[1] for metrics in self.dev)
        return self.scores[-1] if self.scores else None

    @property
    def value(self) -> float | None:
        """`score` in the metric's own sign."""
        if self.score is None or self.metric is None:
            return None
        return -self.score if direction(self.directions, self.metric) == "min" else self.score


class Ledger:
    """`about` holds the recipe, the search space, the number of seeds, and the fingerprints of the inputs."""

    def __init__(self, folder: AnyPath, recipe: Recipe, about: dict[str, Any]) -> None:
        self.folder, self.path = folder, folder / "sweep.json"
        self.about = {"recipe": recipe.values(), **about}
        self.trials: list[Trial] = []
        self.directions = TASKS.find(recipe.task["name"]).directions
        if self.path.exists() and (before := RECORD_FORMAT.read(self.path))["trials"]:
            require_same(f"The sweep in {folder}", before, recipe, about)
            for key, flag in (("search", "search space"), ("seeds", "--seeds")):
                if before[key] != about[key]:
                    raise UserError(f"The sweep in {folder} has {key}={before[key]}; resume it with the same {flag}.")
            self.trials = [Trial(**trial, directions=self.directions) for trial in before["trials"]]
        self.save()

    def save(self) -> None:
        trials = [{key: value for key, value in vars(trial).items() if key != "directions"} for trial in self.trials]
        RECORD_FORMAT.write(self.path, {**self.about, "trials": trials})

    def runs(self, trial: Trial) -> dict[int, RunFolder]:
        """The trial's run for each seed."""
        first, folder = self.about["recipe"]["train"]["seed"], self.folder / "trials" / f"{trial.number:03}"
        return {seed: RunFolder(folder / f"seed-{seed}") for seed in range(first, first + self.about["seeds"])}
