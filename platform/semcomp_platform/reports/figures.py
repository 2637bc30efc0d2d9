"""Every figure of a report in one polars table, a row for each model, evaluation and metric."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from semcomp.errors import UserError
from semcomp.metrics.selection import Direction, known_direction
from semcomp.registry import TASKS
from semcomp_platform.registry import EVALUATIONS
from semcomp_platform.reports.gather import Group, ReportedRun
from semcomp_platform.reports.subjects import labels
from semcomp_platform.scoring.bootstrap import Replicates, interval, over_seeds, p_value
from semcomp_platform.scoring.result import TASK, Result

KEY = ["model", "evaluation", "metric"]
_EACH_RUN: dict[str, Any] = dict.fromkeys([*KEY, "title", "suite", "subset", "data", "label", "direction"], pl.String)
_EACH_RUN |= dict.fromkeys(["count", "sentences", "trained_on", "left_out"], pl.Int64)
_EACH_RUN |= {"value": float, "headline": bool}
_TESTS: dict[str, Any] = dict.fromkeys([*KEY, "against"], pl.String) | dict.fromkeys(["low", "high", "p_value"], float)
COLUMNS = ["model", "title", "suite", "evaluation", "metric", "headline", "mean", "spread", "seeds", "low", "high"]
COLUMNS += ["count", "sentences", "trained_on", "subset", "against", "difference", "p_value", "data"]
COLUMNS += ["label", "direction", "better", "left_out"]


def _directions(run: ReportedRun, result: Result) -> Mapping[str, Direction | None]:
    """A report needs no plug-in, so for one that is not at hand only the usual names have a direction."""
    with suppress(UserError):
        if result.suite != TASK:
            return dict(EVALUATIONS.find(re.split("[:.]", result.name)[0]).directions)
        if run.config:
            return dict(TASKS.find(run.config["model"]["task"]["name"]).directions)
    return {}


def _each_run(groups: Sequence[Group]) -> Iterator[dict[str, Any]]:
    order, called = list(EVALUATIONS.built_in), labels(groups)
    for group in groups:
        for run in group.runs:
            for result in sorted(run.results.values(), key=lambda one: [*order, one.name].index(one.name)):
                facts = {key: getattr(result, key) for key in ("suite", "sentences", "trained_on", "data")}
                facts |= {"model": group.name, "title": run.subject.title, "evaluation": result.name}
                facts["left_out"] = result.details["trained_rows"] if "all_rows" in result.details else 0
                facts["label"], directions = called[group.name], _directions(run, result)
                for name in result.figures:
                    facts["direction"] = known_direction(directions, name)
                    figure = {"metric": name, "value": result.metrics[name], "count": result.count(name)}
                    yield facts | figure | {"headline": name in result.headline, "subset": result.details.get("subset")}


def _tests(groups: Sequence[Group]) -> Iterator[dict[str, Any]]:
    """Each group is tested against the first that has the same figure on the same items."""
    firsts: dict[tuple, tuple[str, Replicates]] = {}
    for salt, group in enumerate(groups):
        for name in dict.fromkeys(name for run in group.runs for name in run.results):
            results = group.results(name)
            if len({result.data for result in results} - {None}) > 1:
                raise UserError(f"The runs of {group.name} were scored on different data as {name}; evaluate again.")
            for metric in results[0].replicates:
                if all(metric in result.replicates for result in results):
                    replicates = over_seeds([result.replicates[metric] for result in results], salt)
                    row: dict[str, Any] = {"model": group.name, "evaluation": name, "metric": metric}
                    first, theirs = firsts.setdefault((name, metric, results[0].data), (group.name, replicates))
                    if first != group.name:
                        row |= {"against": first, "p_value": p_value(replicates, theirs)}
                    yield row | dict(zip(("low", "high"), interval(replicates), strict=True))


def figures_of(groups: Sequence[Group]) -> pl.DataFrame:
    """`spread` is the standard deviation over seeds, and `low` to `high` the 95% interval of their `mean`.

    `label` is what the user called the model. `better` is null where the metric has no `direction`. `left_out`
    counts the rows that the model learned from, and that the figure is therefore not of.
    """
    higher = pl.col("direction") == "max"
    value = pl.col("value")
    means = (
        pl.from_dicts(list(_each_run(groups)), _EACH_RUN)
        .group_by(KEY, maintain_order=True)
        .agg(pl.exclude("value").first(), mean=value.mean(), spread=value.std(), seeds=pl.len())
    )
    theirs = means.select("evaluation", "metric", against="model", theirs="mean")
    return (
        means.join(pl.from_dicts(list(_tests(groups)), _TESTS), KEY, "left", maintain_order="left")
        .join(theirs, ["against", "evaluation", "metric"], "left", maintain_order="left")
        .with_columns(difference=pl.col("mean") - pl.col("theirs"))
        .with_columns(better=pl.when(pl.col("difference") != 0).then((pl.col("difference") > 0) == higher))
        .select(COLUMNS)
    )


def with_published(figures: pl.DataFrame) -> pl.DataFrame:
    published = pl.read_csv(Path(__file__).with_name("published.csv"))
    return figures.join(published, ["title", "evaluation", "metric"], "left", maintain_order="left")
