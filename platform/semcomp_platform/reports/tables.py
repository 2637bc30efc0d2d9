"""The table of figures, laid out for readers: a summary for each suite, in Markdown, and as CSV."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from semcomp_platform.data.spreadsheets import as_text

SUITES = {
    "task": "Each model's own task",
    "transfer": "Transfer",
    "similarity": "Similarity",
    "composition": "Composition",
    "sentiment": "Sentiment analyses",
    "trees": "The models' own trees",
    "robustness": "Misspelt text",
    "inference": "The models' own verdicts on pairs",
    "verbs": "Verbs with their subjects",
    "paraphrase": "Paraphrases by dynamic pooling",
    "own": "Your files",
}
LEGEND = (
    "Figures are times 100, as the mean ± the standard deviation over seeds, with a published figure in brackets. "
    "† is on, or trained on, a subset of the data. ‡ means that the model was trained on over 1% of the set's texts."
)
MOST_MET = 0.01
"""The share of a set's texts that a model may have been trained on, and go unmarked."""
_UNSCALED = {"loss": 3, "mse": 3, "rmse": 3, "mae": 3, "perplexity": 2, "kl": 2, "units": 0}
"""Figures that are no fractions, and their digits."""

Figure = dict[str, Any]


class Summary(NamedTuple):
    """A row for each model, with a figure or None under each (evaluation, metric)."""

    heading: str
    columns: list[tuple[str, str]]
    rows: dict[str, list[Figure | None]]


def summaries(figures: pl.DataFrame) -> Iterator[Summary]:
    headlines = figures.filter("headline")
    for suite in dict.fromkeys([*SUITES, *headlines["suite"]]):
        own = headlines.filter(pl.col("suite") == suite)
        cells = {(one["model"], one["evaluation"], one["metric"]): one for one in own.iter_rows(named=True)}
        if columns := own.select("evaluation", "metric").unique(maintain_order=True).rows():
            rows = {model: [cells.get((model, *column)) for column in columns] for model in own["model"]}
            yield Summary(SUITES.get(suite, suite.capitalize()), columns, rows)


def shown(value: float | None, metric: str, sign: str = "") -> str:
    if value is None:
        return ""
    digits = next((digits for name, digits in _UNSCALED.items() if f"_{metric}".endswith(f"_{name}")), None)
    return f"{100 * value:{sign}.1f}" if digits is None else f"{value:{sign}.{digits}f}"


def marks(figure: Figure) -> str:
    return "†" * bool(figure["subset"]) + "‡" * ((figure["trained_on"] or 0) > (figure["sentences"] or 0) * MOST_MET)


def mismatched(figures: pl.DataFrame) -> list[str]:
    """Evaluations whose name stands for different data in different rows."""
    kinds = figures.group_by("evaluation", maintain_order=True).agg(pl.col("data").drop_nulls().n_unique())
    return kinds.filter(pl.col("data") > 1)["evaluation"].to_list()


def cell(figure: Figure | None) -> str:
    if figure is None:
        return ""
    mean, spread, published = (shown(figure[key], figure["metric"]) for key in ("mean", "spread", "published"))
    return mean + (spread and f" ± {spread}") + marks(figure) + (published and f" ({published})")


def _literal(text: str) -> str:
    return re.sub(r"[\\`*_|<>\[\]&~$@]", r"\\\g<0>", " ".join(text.split()))


def markdown(figures: pl.DataFrame, level: int = 2) -> str:
    blocks = [LEGEND, *(f"The models' data for {_literal(name)} differs." for name in mismatched(figures))]
    for heading, columns, rows in summaries(figures):
        table = [["Model", *(_literal(f"{name} {metric.replace('_', ' ')}") for name, metric in columns)]]
        table += [["---", *["--:"] * len(columns)], *([_literal(name), *map(cell, rows[name])] for name in rows)]
        blocks += [f"{'#' * level} {_literal(heading)}", "\n".join(f"| {' | '.join(row)} |" for row in table)]
    return "\n\n".join(blocks) + "\n"


def csv(figures: pl.DataFrame) -> str:
    """In fractions. A name that a spreadsheet would take for a formula gets an apostrophe before it."""
    texts = as_text(pl.col(pl.String))
    return figures.drop("title", "headline").with_columns(texts).write_csv(float_precision=6)
