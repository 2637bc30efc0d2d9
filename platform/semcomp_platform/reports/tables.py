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
    "search": "Search",
    "languages": "Other languages",
    "own": "Your files",
}
LEGEND = (
    "Figures are times 100, as the mean ± the standard deviation over seeds, with a published figure in brackets. "
    "† is on, or trained on, a subset of the data. ‡ means that the model was trained on over 1% of the set's texts."
)
SIGNIFICANT = 0.05
MARKS = (
    f"▲ is better and ▼ worse than the reference, by each metric's own direction, at p < {SIGNIFICANT} in a paired "
    "test that is not corrected for their number. ◆ differs in a figure that has no better end."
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
    references: set[str]
    """The models that others in the table are tested against."""


def summaries(figures: pl.DataFrame) -> Iterator[Summary]:
    """A model goes by its `label`."""
    headlines, called = figures.filter("headline"), dict(figures.select("model", "label").rows())
    for suite in dict.fromkeys([*SUITES, *headlines["suite"]]):
        of_suite = headlines.filter(pl.col("suite") == suite)
        cells = {(one["model"], one["evaluation"], one["metric"]): one for one in of_suite.iter_rows(named=True)}
        if columns := of_suite.select("evaluation", "metric").unique(maintain_order=True).rows():
            rows = {called[model]: [cells.get((model, *column)) for column in columns] for model in of_suite["model"]}
            references = {called[model] for model in of_suite["against"].drop_nulls()}
            yield Summary(SUITES.get(suite, suite.capitalize()), columns, rows, references)


def _digits(metric: str) -> int | None:
    return next((digits for name, digits in _UNSCALED.items() if f"_{metric}".endswith(f"_{name}")), None)


def scale(metric: str) -> int:
    """Fractions are shown times 100, in tables and charts alike."""
    return 100 if _digits(metric) is None else 1


def shown(value: float | None, metric: str, sign: str = "") -> str:
    if value is None:
        return ""
    digits = _digits(metric)
    return f"{100 * value:{sign}.1f}" if digits is None else f"{value:{sign}.{digits}f}"


def marks(figure: Figure) -> str:
    met = not figure.get("left_out") and (figure["trained_on"] or 0) > (figure["sentences"] or 0) * MOST_MET
    return "†" * bool(figure["subset"]) + "‡" * met


def verdict(figure: Figure) -> str:
    if figure["p_value"] is None or figure["p_value"] >= SIGNIFICANT:
        return ""
    return {True: "▲", False: "▼", None: "◆"}[figure["better"]]


def legend(figures: pl.DataFrame) -> str:
    """Of the summaries, for only the marks that they have."""
    headlines = figures.filter("headline").to_dicts()
    found = "".join(marks(one) + verdict(one) for one in headlines)
    sentences = {
        "Fractions are shown times 100.": any(scale(one["metric"]) == 100 for one in headlines),
        "± is the standard deviation over seeds.": any(one["spread"] is not None for one in headlines),
        "A figure in brackets is the published one.": any(one["published"] is not None for one in headlines),
        "† is on, or trained on, a subset of the data.": "†" in found,
        "‡ means that over 1% of the set's texts were in the model's training data.": "‡" in found,
        f"▲ is better and ▼ worse than the reference, at p < {SIGNIFICANT} in a paired test that is not corrected for "
        "multiple comparisons.": "▲" in found or "▼" in found,
        "◆ differs from the reference, in a figure that has no better end.": "◆" in found,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def mismatched(figures: pl.DataFrame) -> list[str]:
    """Evaluations whose name stands for different data in different rows."""
    kinds = figures.group_by("evaluation", maintain_order=True).agg(pl.col("data").drop_nulls().n_unique())
    return kinds.filter(pl.col("data") > 1)["evaluation"].to_list()


def cell(figure: Figure | None) -> str:
    if figure is None:
        return ""
    mean, spread, published = (shown(figure[key], figure["metric"]) for key in ("mean", "spread", "published"))
    text = mean + (spread and f" ± {spread}") + marks(figure) + (published and f" ({published})")
    return f"{verdict(figure)} {text}".strip()


def literal(text: str) -> str:
    return re.sub(r"[\\`*_|<>\[\]&~$@]", r"\\\g<0>", " ".join(text.split()))


def written(table: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in table)


def markdown(figures: pl.DataFrame) -> str:
    blocks = [LEGEND, *(f"The models' data for {literal(name)} differs." for name in mismatched(figures))]
    for heading, columns, rows, references in summaries(figures):
        table = [["Model", *(literal(f"{name} {metric.replace('_', ' ')}") for name, metric in columns)]]
        table.append(["---", *["--:"] * len(columns)])
        for name in rows:
            table.append([literal(name) + (" (reference)" if name in references else ""), *map(cell, rows[name])])
        blocks += [f"## {literal(heading)}", written(table)]
    return "\n\n".join(blocks) + "\n"


def csv(figures: pl.DataFrame) -> str:
    """In fractions. A name that a spreadsheet would take for a formula gets an apostrophe before it."""
    texts = as_text(pl.col(pl.String))
    return figures.drop("title", "headline").with_columns(texts).write_csv(float_precision=6)
