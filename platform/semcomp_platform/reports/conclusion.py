"""Which model is best, and whether by more than chance."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from semcomp_platform.reports.gather import Group
from semcomp_platform.reports.subjects import labels
from semcomp_platform.reports.tables import SIGNIFICANT, SUITES, marks, shown
from semcomp_platform.scoring.bootstrap import over_seeds, p_value

MOST_CONTESTS = 5
"""The report tells of so many in words."""


class Contest(NamedTuple):
    """The figures of models that were scored on the same items, the best first; and the test of the first two."""

    figures: list[dict[str, Any]]
    p_value: float | None

    @property
    def clear(self) -> bool:
        return self.p_value is not None and self.p_value < SIGNIFICANT


def _test(groups: Sequence[Group], first: dict[str, Any], second: dict[str, Any]) -> float | None:
    sides = []
    for figure in (first, second):
        salt = [group.name for group in groups].index(figure["model"])
        runs = [result.replicates.get(figure["metric"]) for result in groups[salt].results(figure["evaluation"])]
        if any(one is None for one in runs):
            return None
        sides.append(over_seeds([one for one in runs if one is not None], salt))
    return p_value(*sides)


def _contests(groups: Sequence[Group], figures: pl.DataFrame) -> list[Contest]:
    """One for each evaluation, by its first headline that has a direction. The users' own tasks come first."""
    directed = figures.filter("headline", pl.col("direction").is_not_null())
    leading = directed.filter(pl.col("metric") == pl.col("metric").first().over("evaluation", "data"))
    found = []
    for entrants in leading.partition_by("evaluation", "data"):
        ranked = entrants.sort("mean", descending=entrants["direction"][0] == "max", maintain_order=True).to_dicts()
        found.append(Contest(ranked, _test(groups, *ranked[:2]) if len(ranked) > 1 else None))
    order = ["task", "own", *SUITES]
    return sorted(found, key=lambda one: [*order, suite := one.figures[0]["suite"]].index(suite))


def _score(figure: dict[str, Any]) -> str:
    return shown(figure["mean"], figure["metric"]) + marks(figure)


def _measure(figure: dict[str, Any]) -> str:
    lower = ", where lower is better" if figure["direction"] == "min" else ""
    return f"{figure['evaluation']}, by {figure['metric'].replace('_', ' ')}{lower}"


def _in_words(contest: Contest) -> str:
    best, second = contest.figures[:2]
    scores = f"{_score(best)} to {second['label']}'s {_score(second)}"
    if best["mean"] == second["mean"]:
        return f"On {_measure(best)}, {best['label']} and {second['label']} tie at {_score(best)}."
    if contest.p_value is None:
        return f"On {_measure(best)}, {best['label']} leads, {scores}. To test that, evaluate both again."
    p = "p < 0.01" if contest.p_value < 0.01 else f"p = {contest.p_value:.2f}"
    if contest.clear:
        return f"On {_measure(best)}, {best['label']} is best, {scores}, which is more than chance ({p})."
    return f"On {_measure(best)}, {best['label']} leads, {scores}, but that may be chance ({p})."


def _alone(figure: dict[str, Any]) -> str:
    ends = (shown(figure[end], figure["metric"]) for end in ("low", "high"))
    within = "" if figure["low"] is None else f", with a 95% interval of {' to '.join(ends)}"
    return f"On {_measure(figure)}, {figure['label']} gets {_score(figure)}{within}."


def conclusion(groups: Sequence[Group], figures: pl.DataFrame) -> Iterator[str]:
    """Sentences, of which the first says most."""
    yield from _ranking(groups, figures)
    for group, label in zip(groups, labels(groups).values(), strict=True):
        for result in group.runs[0].results.values():
            yield from (f"{label} on {result.name}: {caveat}" for caveat in result.caveats)


def _ranking(groups: Sequence[Group], figures: pl.DataFrame) -> Iterator[str]:
    every = _contests(groups, figures)
    contests = [one for one in every if len(one.figures) > 1]
    if not contests:
        if len(groups) > 1:
            yield "No two of these models were scored on the same items, so none is best; evaluate them on one set."
        yield from (_alone(one.figures[0]) for one in every[:MOST_CONTESTS])
        return
    if len(contests) > 1:
        wins = Counter(one.figures[0]["label"] for one in contests if one.clear)
        tally = [f"{label} is best on {count}" for label, count in wins.most_common()]
        tally += [f"on {unclear} the lead may be chance"] if (unclear := len(contests) - wins.total()) else []
        yield f"Of {len(contests)} sets that several models were scored on, {'; '.join(tally)}."
    yield from map(_in_words, contests[:MOST_CONTESTS])
    if any(figure["seeds"] == 1 for one in contests for figure in one.figures[:2]):
        yield "For a model of one seed, the test and the interval leave out seed variance."
