"""The report's charts, each an SVG image or nothing."""

import base64
from collections.abc import Iterator, Sequence
from io import BytesIO
from textwrap import fill
from typing import NamedTuple, cast

import matplotlib
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from semcomp.text.edits.noise import NOISES
from semcomp_platform.evaluations.robustness import DRAWS, RATES
from semcomp_platform.evaluations.sentiment import LENGTHS
from semcomp_platform.reports.gather import Group
from semcomp_platform.reports.tables import MOST_MET, scale

_STYLE = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "semcomp", "font.size": 10}
_STYLE |= {"axes.spines.top": False, "axes.spines.right": False, "legend.edgecolor": "#999999"}
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
_MARKERS = "osD^v"


class Chart(NamedTuple):
    heading: str
    caption: str
    source: str


def _look(index: int) -> dict:
    return {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


def _axes(x: str, y: str) -> Axes:
    return Figure((5.6, 3.7), layout="constrained").add_subplot(xlabel=x, ylabel=fill(y, 40))


def _in_units(label: str, metric: str) -> str:
    return f"{label}, × 100" if scale(metric) == 100 else label


def _chart(axes: Axes, heading: str, caption: str, named: dict | None = None) -> Chart:
    if named:
        # Below the axes, where it hides no point.
        names = [" " + (name if len(name) <= 60 else f"{name[:28]}…{name[-31:]}") for name in named]
        columns, figure = max(1, 66 // (max(map(len, names)) + 8)), cast(Figure, axes.figure)
        figure.legend(named.values(), names, fontsize=9, loc="outside lower center", ncols=columns, frameon=False)
        figure.set_figheight(3.7 + 0.2 * -(-len(names) // columns))
    axes.figure.savefig(image := BytesIO(), format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))  # type: ignore[union-attr]
    return Chart(heading, caption, "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode())


def _curves(groups: Sequence[Group]) -> Iterator[Chart]:
    runs = [(index, group.name, run.curve) for index, group in enumerate(groups) for run in group.runs if run.curve]
    for metric in dict.fromkeys(next(iter(curve[0]["dev"])) for *_, curve in runs):
        axes, named = _axes("training steps", _in_units(f"dev {metric.replace('_', ' ')}", metric)), {}
        for index, name, curve in runs:
            if next(iter(curve[0]["dev"])) == metric:
                points = zip(*((point["step"], scale(metric) * point["dev"][metric]) for point in curve), strict=True)
                (named[name],) = axes.plot(*points, markersize=3, linewidth=1.2, **_look(index))
        yield _chart(axes, "Learning curves", "A line for each seed.", named)


def _speed(groups: Sequence[Group], figures: pl.DataFrame) -> Iterator[Chart]:
    speeds = {}
    for group in groups:
        if timed := [
            one.details["speed"] for run in group.runs for one in run.results.values() if "speed" in one.details
        ]:
            most = max(speed["texts"] for speed in timed)
            speeds[group.name] = most / min(speed["cpu_seconds"] + 1e-3 for speed in timed if speed["texts"] == most)
    headlines = figures.filter("headline", pl.col("model").is_in(list(speeds)))
    shared = headlines.filter(pl.len().over("evaluation", "metric") == len(speeds))
    if shared.is_empty():
        return
    unseen = ~(pl.col("trained_on").fill_null(0) > pl.col("sentences") * MOST_MET).any().over("evaluation")
    if len(transfer := shared.filter(unseen, suite="transfer", metric="accuracy")):
        label, shared = f"mean accuracy on {transfer['evaluation'].n_unique()} transfer sets", transfer
    else:
        shared = shared.filter(evaluation=shared["evaluation"][0], metric=shared["metric"][0])
        label = f"{shared['evaluation'][0]} {shared['metric'][0].replace('_', ' ')}"
    axes, named = _axes("texts a second on one core", _in_units(label, shared["metric"][0])), {}
    for index, group in enumerate(groups):
        if group.name in speeds:
            score = (shared.filter(model=group.name)["mean"] * scale(shared["metric"][0])).mean()
            (named[group.name],) = axes.plot(speeds[group.name], score, linestyle="", markersize=9, **_look(index))  # type: ignore[arg-type]
    axes.set(xscale="log", xlim=(min(speeds.values()) / 3, max(speeds.values()) * 3))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter("")
    caption = "Sets marked ‡ are left out. Speed is from raw text, on whatever machine evaluated each model."
    yield _chart(axes, "Accuracy against speed", caption, named)


def _means(figures: pl.DataFrame, group: Group, evaluation: str) -> dict[str, float]:
    """Times 100."""
    return dict(figures.filter(model=group.name, evaluation=evaluation).select("metric", 100 * pl.col("mean")).rows())


def _lengths(groups: Sequence[Group], figures: pl.DataFrame) -> Iterator[Chart]:
    axes, named = _axes("words in the phrase", "accuracy, × 100"), {}
    ticks = {f"length_{name}_accuracy": name.replace("_up", "+").replace("_", "–") for name in LENGTHS}
    for index, group in enumerate(groups):
        if means := _means(figures, group, "sst-analysis"):
            values = [means.get(name, np.nan) for name in ticks]
            (named[group.name],) = axes.plot(list(ticks.values()), values, **_look(index))
    if named:
        yield _chart(axes, "Accuracy by phrase length", "On the treebank's own trees.", named)


def _negations(groups: Sequence[Group]) -> Iterator[Chart]:
    found = {
        index: np.array(points)
        for index, group in enumerate(groups)
        for result in group.results("sst-analysis")[:1]
        if (points := result.details["negations"])
    }
    if not found:
        return
    gold = next(iter(found.values()))[:, :2]
    panels = [("the treebank's labels", gold + np.random.RandomState(0).uniform(-0.22, 0.22, gold.shape), "#555555")]
    panels += [(groups[index].name, points[:, 2:], _look(index)["color"]) for index, points in found.items()]
    for name, points, colour in panels:
        axes = _axes("grade of the argument, from −2 to 2", "grade of the negated phrase")
        axes.plot([-2, 2], [-2, 2], ":", [-2, 2], [2, -2], "--", color="#999999", linewidth=1)
        axes.scatter(points[:, 0], points[:, 1], 12, colour, alpha=0.55, linewidths=0)
        axes.set(xlim=(-2.3, 2.3), ylim=(-2.3, 2.3))
        caption = f"{len(points):,} phrases. On the dotted line a negation does nothing; on the dashed it reverses."
        yield _chart(axes, f"Negation: {name}", caption)


def _noise(groups: Sequence[Group], figures: pl.DataFrame) -> Iterator[Chart]:
    for evaluation in figures.filter(metric="typo_20_drop")["evaluation"].unique(maintain_order=True):
        for kind in NOISES:
            axes, named = _axes("per cent of the words changed", "accuracy, × 100"), {}
            for index, group in enumerate(groups):
                if means := _means(figures, group, evaluation):
                    values = [means["accuracy"], *(means[f"{kind}_{rate}_accuracy"] for rate in RATES)]
                    (named[group.name],) = axes.plot([0, *RATES], values, **_look(index))
            yield _chart(axes, f"Misspelt text: {kind}", f"On {evaluation}, as the mean of {DRAWS} draws.", named)


def _matrices(groups: Sequence[Group]) -> Iterator[Chart]:
    for group in groups:
        results = group.runs[0].results.values()
        if matrices := next((one.details["matrices"] for one in results if "matrices" in one.details), None):
            shape = -(-len(matrices) // 3), min(len(matrices), 3)
            panels = Figure((5.6, 4.4), layout="constrained").subplots(*shape, squeeze=False)
            for axes in panels.flat:
                axes.set_axis_off()
            for axes, (pair, rows) in zip(panels.flat, matrices.items(), strict=False):
                matrix, size = np.array(rows), len(rows)
                axes.imshow(matrix, cmap="RdBu_r", vmin=-0.7, vmax=0.7, interpolation="none")
                axes.axvline(size - 0.5, color="#555555", linewidth=0.6)
                axes.set_title(f"{pair}  {matrix.trace() / size:.2f} | {matrix.trace(size) / size:.2f}", fontsize=8)
            panels.flat[0].figure.supxlabel("the left child's dimensions, then the right child's", fontsize=9)
            panels.flat[0].figure.supylabel("the parent's dimensions", fontsize=9)
            caption = (
                "For the commonest pairs of children. Red is positive. The left half acts on the left child, and the "
                "numbers are the means of the two diagonals, which start at 0.5: the larger marks the soft head."
            )
            yield _chart(axes, f"Composition matrices: {group.name}", caption)


def charts(groups: Sequence[Group], figures: pl.DataFrame) -> list[Chart]:
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        scored = (chart for draw in (_speed, _lengths, _noise) for chart in draw(groups, figures))
        return [*_curves(groups), *scored, *_negations(groups), *_matrices(groups)]
