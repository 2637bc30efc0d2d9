"""The whole of `semcomp sweep`."""

import logging
import time
from dataclasses import replace
from typing import Any

from semcomp.errors import Unavailable, UserError
from semcomp.io.files import write_json
from semcomp.io.paths import AnyPath, Location, as_path, remove_folder
from semcomp.serialization.loading import load_model
from semcomp.training.batches import steps_per_epoch
from semcomp_platform.recipes.effects import search_entries
from semcomp_platform.recipes.schema import Recipe
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.storage_checks import require_writable
from semcomp_platform.scoring.corpus_result import outcomes_of
from semcomp_platform.scoring.result import caveats
from semcomp_platform.scoring.task_result import save_task_result
from semcomp_platform.sweeps.ledger import Ledger, Trial
from semcomp_platform.sweeps.space import Space
from semcomp_platform.sweeps.table import line, live_table, summary
from semcomp_platform.train.checks import check_gpus
from semcomp_platform.train.job import METRICS_FORMAT
from semcomp_platform.train.plan import Planner
from semcomp_platform.train.resuming import RECORD_FORMAT, as_begun
from semcomp_platform.train.run_folder import claimed_for, write_recipe

log = logging.getLogger(__name__)


def sweep(
    cluster: Cluster,
    recipe: Recipe,
    out: Location,
    *,
    trials: int = 12,
    seeds: int = 1,
    parallel: int | None = None,
    workers: int = 1,
    gpus_per_worker: int = 0,
    resume: bool = False,
    test: bool = True,
) -> dict[str, Any]:
    """Leaves the winner as `out/model` and `out/recipe.yaml`, and returns what it writes to `out/metrics.json`."""
    began, folder = time.monotonic(), as_path(out)
    space = Space(recipe := _with_begun_space(recipe, folder / "sweep.json") if resume else recipe)
    with claimed_for("sweep", folder, resume):
        cluster.cpus_per_worker(workers, gpus_per_worker)
        require_writable(cluster, folder, "--out")
        check_gpus(cluster, gpus_per_worker)
        parallel, cpus = _shares(cluster, trials, parallel, workers, gpus_per_worker)
        recipe = as_begun(recipe, folder / "sweep.json")
        planner = Planner(cluster, recipe, folder)
        recipe = planner.pinned(recipe)
        if not (folder / "sweep.json").exists():
            planner.trained_rows.require_fresh(test)
        ledger = Ledger(folder, recipe, {"search": space.given, "seeds": seeds, **planner.inputs})
        _Sweep(recipe, space, planner, ledger, trials).run(cluster, parallel, workers, gpus_per_worker, cpus)

        metrics = _save_winner(cluster, recipe, planner, ledger, test)
        metrics |= {"trials": list(map(summary, ledger.trials)), "seconds": round(time.monotonic() - began, 1)}
        write_json(folder / "metrics.json", metrics)
    return metrics


def _with_begun_space(recipe: Recipe, record: AnyPath) -> Recipe:
    """A sweep that began by searching a setting which the recipe fixes goes on searching it."""
    begun = RECORD_FORMAT.read(record)["search"] if record.is_file() else {}
    given = {key: value for key, value in search_entries(recipe.search) if value is not None}
    if not (given.items() <= begun.items() and (others := begun.keys() - given.keys())):
        return recipe
    log.info(f"This sweep began by searching {', '.join(sorted(others))} too, and goes on so.")
    return recipe.model_copy(update={"search": begun})


def _shares(cluster: Cluster, trials: int, parallel: int | None, workers: int, gpus: int) -> tuple[int, int]:
    """How many trials go at a time, and the CPUs of each of their workers.

    A trial of one worker can wait in Tune, where the autoscaler sees it. One of several needs its room beforehand.
    """
    wanted = min(parallel or trials, trials)
    room = cluster.grow(wanted * workers, gpus) if parallel and workers > 1 else cluster.room(gpus)
    fitting = max(1, min(wanted, room // workers))
    return wanted if workers == 1 and cluster.may_grow else fitting, cluster.cpus_per_worker(fitting * workers, gpus)


class _Sweep:
    def __init__(self, recipe: Recipe, space: Space, planner: Planner, ledger: Ledger, count: int) -> None:
        self.recipe, self.space, self.planner, self.ledger, self.count = recipe, space, planner, ledger, count
        self.interrupted = [trial for trial in ledger.trials if trial.status == "running"]

    def _next(self) -> Trial | None:
        trials = self.ledger.trials
        if self.interrupted:
            return self.interrupted.pop(0)
        if len(trials) >= self.count:
            return None
        if (settings := self.space.next(trials)) is None:
            log.info(f"The search space has only {len(trials)} points, and each has had its trial.")
            return None
        trials.append(Trial(len(trials), settings, directions=self.ledger.directions))
        return trials[-1]

    def _tidy(self, trial: Trial) -> None:
        for run in self.ledger.runs(trial).values():
            run.finish()
            remove_folder(run.path / "checkpoints")

    def run(self, cluster: Cluster, parallel: int, workers: int, gpus: int, cpus: int) -> None:
        from semcomp_platform.sweeps.trial import TrialWork
        from semcomp_platform.sweeps.tuning import halving, run_trials

        each, facts = TrialWork([], workers, gpus, cpus), {"workers": workers, "gpus_per_worker": gpus}

        def changed(trial: Trial) -> None:
            self.ledger.save()
            draw()
            if trial.status != "running":
                log.info(line(trial))
                # The workers of a stopped trial go on to their next dev score.
                if workers == 1 or trial.status != "stopped":
                    self._tidy(trial)

        def take() -> tuple[Trial, TrialWork] | None:
            while trial := self._next():
                changed(trial)
                try:
                    recipes = {
                        run: self.recipe.changed(trial.settings | {"train.seed": seed})
                        for seed, run in self.ledger.runs(trial).items()
                    }
                    jobs = [self.planner.job(recipe, run, False, facts) for run, recipe in recipes.items()]
                    return trial, replace(each, jobs=jobs)
                except Unavailable:
                    raise
                except UserError as error:
                    trial.status, trial.error = "failed", str(error)
                    changed(trial)
            return None

        config, train = self.recipe.train, self.planner.shards.split("train")
        epoch = steps_per_epoch(train, config.batch_size)
        scheduler = halving(-(-config.total_steps(epoch) // config.steps_between_scores(epoch)), self.ledger.trials)
        log.info(f"Running {self.count} trials, {parallel} at a time.")
        with live_table(self.ledger.trials) as draw:
            if self.interrupted or len(self.ledger.trials) < self.count:
                run_trials(cluster, take, changed, scheduler, each, parallel)
        for trial in self.ledger.trials:
            self._tidy(trial)


def _save_winner(cluster: Cluster, recipe: Recipe, planner: Planner, ledger: Ledger, test: bool) -> dict[str, Any]:
    """The best trial's first seed becomes the sweep's model, and it alone is scored on test."""
    if not (finished := [trial for trial in ledger.trials if trial.status == "finished"]):
        cause = next((trial.error for trial in ledger.trials if trial.error), None)
        raise UserError(f"No trial finished, so change the search space; the first to fail said: {cause}")
    winner = max(finished, key=lambda trial: trial.score or 0)
    source, scores = ledger.runs(winner)[recipe.train.seed].model, {"dev": winner.dev[0]}
    model = load_model(source)
    rows = model.about.get("scored_rows", {})
    if test := test and bool(planner.shards.rows.get("test")):
        scored = planner.scored(planner.shards_for(recipe, source), "test", source)
        scores["test"] = model.task.metrics(scored.leading(outcomes := outcomes_of(cluster, source, scored)))
        if facts := scored.facts(model.task, outcomes):
            said = [*model.about.get("warnings", ()), *caveats("test rows", facts, markdown=True)]
            model.about |= {"scored_rows": rows | {"test": facts}, "warnings": said}
    model.about["metrics"] = scores
    model.save_in_run(ledger.folder)
    planner.trained_rows.save(ledger.folder)
    if test:
        save_task_result(ledger.folder, model, scored, outcomes)
    write_recipe(ledger.folder / "recipe.yaml", recipe.changed(winner.settings))
    places = {"model": str(ledger.folder / "model"), "recipe": str(ledger.folder / "recipe.yaml")}
    notes: dict[str, Any] = {name: model.about[name] for name in ("warnings", "scored_rows") if name in model.about}
    return METRICS_FORMAT.stamped({**scores, **notes, "metric": winner.metric, "winner": summary(winner), **places})
