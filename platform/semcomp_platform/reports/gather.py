"""The runs that some folders hold, grouped by model."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from semcomp.errors import UserError
from semcomp.io.files import read_json
from semcomp.io.hub import on_hub
from semcomp.io.paths import AnyPath, Location, as_path
from semcomp.registry import TASKS
from semcomp.serialization.config import SHIPPED, read_config
from semcomp.serialization.reference import ModelReference
from semcomp.tasks.task import Task
from semcomp.training.curves import Point, read_points
from semcomp_platform.scoring.result import FOLDER, TASK, Result, Subject, results_in, variant_of
from semcomp_platform.scoring.task_result import named

MAX_RUNS = 500

log = logging.getLogger(__name__)


@dataclass
class ReportedRun:
    folder: AnyPath
    subject: Subject
    results: dict[str, Result]
    curve: list[Point] = field(default_factory=list)
    trials: list[dict[str, Any]] = field(default_factory=list)
    swept_by: str = ""
    """The metric of its `trials`."""
    config: dict[str, Any] | None = None
    """The model's, if that is one of semcomp's and is at hand."""
    own: Result | None = None
    """The result with which its training ended."""


@dataclass
class Group:
    """Runs that differ in their seed alone, under a name that no other group has."""

    name: str
    runs: list[ReportedRun]

    def results(self, name: str) -> list[Result]:
        return [run.results[name] for run in self.runs if name in run.results]


def _has_model(folder: AnyPath) -> bool:
    return any((one / "config.json").is_file() for one in (folder, folder / "model"))


def _holders(given: Location) -> Iterator[AnyPath]:
    """The folder itself, or else those in it."""
    is_name = on_hub(given) or (given in SHIPPED and not as_path(given).exists())
    folder = read_config(given)[0] if is_name else as_path(given)
    if folder.name == "model" and (folder.parent / "metrics.json").is_file():
        folder = folder.parent
    inside: list[AnyPath] = list(folder.iterdir()) if folder.is_dir() else []
    for candidates in ([folder], sorted(inside, key=str)):
        if found := [one for one in candidates if one.is_dir() and (_has_model(one) or (one / FOLDER).is_dir())]:
            yield from found
            for other in candidates:
                if other not in found and (other / "run.json").is_file():
                    log.warning(f"The run in {other} has not finished, and is left out.")
            return
    raise UserError(f"{given} holds no finished run and no results; give a folder that run, sweep or evaluate wrote.")


def _headline(config: dict[str, Any], metrics: dict[str, float]) -> list[str]:
    """A report needs no plug-in, so a task that is not at hand has the usual headlines."""
    try:
        task = TASKS.find(config["model"]["task"]["name"])
    except UserError:
        task = Task
    names: list[str] = task.headline(metrics)
    return names


def _config_of(subject: Subject) -> dict[str, Any] | None:
    """Of a model that lies elsewhere than its results, unless it has gone or changed."""
    with suppress(UserError, OSError):
        if subject.seed is not None and not on_hub(subject.path):
            path, config = read_config(subject.path)
            return config if ModelReference(path, False).digest() == subject.digest else None
    return None


def _run(folder: AnyPath) -> ReportedRun:
    results = results_in(folder)
    if not _has_model(folder):
        if not results:
            raise UserError(f"{folder} holds no results; give it to semcomp evaluate as --out.")
        subject = results[0].model
        return ReportedRun(folder, subject, {result.name: result for result in results}, config=_config_of(subject))
    path, config = read_config(folder)
    subject, about = Subject.of(ModelReference(path, False)), config["about"]
    if stale := [result.name for result in results if result.model.digest != subject.digest]:
        log.warning(f"The model in {folder} has changed since {', '.join(stale)}; evaluate it again to have them.")
    current = {result.name: result for result in results if result.name not in stale}
    run = ReportedRun(folder, subject, current, config=config)
    for split, metrics in list(about.get("metrics", {}).items())[-1:]:
        name = named(about["data"]["corpus"]["name"], split)
        run.own = run.results.setdefault(name, Result(name, TASK, subject, metrics, _headline(config, metrics)))
    trained_in = folder
    if (folder / "sweep.json").is_file() and (folder / "metrics.json").is_file():
        sweep = read_json(folder / "metrics.json")
        run.trials = [trial | {"won": trial["number"] == sweep["winner"]["number"]} for trial in sweep["trials"]]
        run.swept_by = sweep["metric"]
        trained_in = folder / "trials" / f"{sweep['winner']['number']:03}" / f"seed-{subject.seed}"
    run.curve = [point for point in read_points(trained_in)[0] if "dev" in point]
    return run


def _align(runs: Sequence[ReportedRun]) -> None:
    """Results on the same rows get one fingerprint and one name, whatever each run called its corpus or file."""
    known: dict[tuple[str, str], list[tuple[ReportedRun, Result]]] = {}
    for run in runs:
        for result in run.results.values():
            alike = next((known[key] for key in sorted(result.identities) if key in known), [])
            if all(other is not run for other, _ in alike):
                alike.append((run, result))
                known |= dict.fromkeys(result.identities, alike)
    for alike in {id(alike): alike for alike in known.values()}.values():
        taken = {name for run, result in alike for name in run.results if name != result.name}
        name = next((result.name for _, result in alike if result.name not in taken), None)
        for run, result in alike if name else ():
            result.name, result.data = name or result.name, alike[0][1].data
            run.results = {one.name: one for one in run.results.values()}


def _by_rows(run: ReportedRun) -> str:
    """Its variant, by its source and the rows that it was scored on. Another release's shards may have the same."""
    data = run.config["about"].get("data") if run.config else None
    if not (run.config and data and run.own and run.own.data):
        return run.subject.variant
    corpus = {key: value for key, value in data["corpus"].items() if value is not None}
    return variant_of(run.config, [data.get("source_digest"), corpus, data["rows"], run.own.data])


def gather(folders: Sequence[Location]) -> list[Group]:
    holders = list(dict.fromkeys(one for given in folders for one in _holders(given)))
    if len(holders) > MAX_RUNS:
        raise UserError(f"These folders hold {len(holders):,} runs, and a report takes {MAX_RUNS}; give fewer.")
    variants: dict[tuple[str, str], dict[int | None, ReportedRun]] = {}
    _align(every := list(map(_run, holders)))
    firsts = dict[str, str]()
    alike = {run.subject.variant: firsts.setdefault(_by_rows(run), run.subject.variant) for run in every}
    for run in every:
        seeds = variants.setdefault((run.subject.title, alike[run.subject.variant]), {})
        if (first := seeds.setdefault(run.subject.seed, run)) is not run:
            if first.subject.digest == run.subject.digest:
                first.results = run.results | first.results
            else:
                log.warning(f"{run.folder} repeats the recipe and seed of {first.folder}, and is left out.")
    titles, groups = Counter(title for title, _ in variants), list[Group]()
    for (title, _), seeds in variants.items():
        runs = list(seeds.values())
        name = title if titles[title] == 1 else f"{title} ({runs[0].folder.name})"
        groups.append(Group(name if all(name != group.name for group in groups) else f"{name} {len(groups) + 1}", runs))
    return groups
