"""The report in Markdown."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from semcomp_platform.reports import tables
from semcomp_platform.reports.tables import literal, written

START = "# semcomp report\n"

Details = Mapping[str, Mapping[str, Any]]
"""By evaluation, and then by model."""


def target(value: Any) -> str:
    """A label, several, or a number."""
    if isinstance(value, list):
        return ", ".join(value) or "no labels"
    return value if isinstance(value, str) else f"{value:.4g}"


def _table(heading: str, rows: Sequence[Sequence[object]]) -> Iterator[str]:
    """The first row is the header, and with no other there is no table."""
    if len(rows) > 1:
        cells = [[literal(str(cell)) for cell in row] for row in rows]
        yield from (heading, written([cells[0], ["---"] * len(cells[0]), *cells[1:]]))


def _errors(title: str, analysis: Mapping[str, Any]) -> Iterator[str]:
    labels = [
        [one["label"], *(tables.shown(one[key], "") or "none" for key in ("precision", "recall")), one["count"]]
        for one in analysis.get("labels", ())
    ]
    confusions = [[one["label"], one["taken_for"], one["count"]] for one in analysis.get("confusions", ())]
    worst = [[target(one["label"]), target(one["predicted"]), one["text"]] for one in analysis.get("worst", ())]
    yield f"## Errors: {title}"
    yield from _table("### Labels, the lowest F1 first", [["Label", "Precision", "Recall", "Rows"], *labels])
    yield from _table("### The commonest confusions", [["Label", "Taken for", "Rows"], *confusions])
    yield from _table("### The worst rows", [["Label", "Taken for", "Text"], *worst])


def document(
    figures: pl.DataFrame, conclusion: Sequence[str], settings: Details, errors: Details, queries: Details
) -> str:
    blocks = [START.strip(), "\n".join(f"- {literal(one)}" for one in conclusion), tables.MARKS]
    blocks.append(tables.markdown(figures).strip())
    models = list(dict.fromkeys(model for row in settings.values() for model in row))
    rows = [[key, *(row.get(model, "") for model in models)] for key, row in settings.items()]
    blocks += _table("## Settings that differ", [["Setting", *models], *rows])
    for name, by_model in errors.items():
        blocks += [block for model, found in by_model.items() for block in _errors(literal(f"{name}, {model}"), found)]
    for name, by_model in queries.items():
        for model, found in by_model.items():
            rows = [[one["text"], *(tables.shown(one[key], "") for key in ("ndcg", "bm25_ndcg"))] for one in found]
            blocks += _table(literal(f"## Worst queries: {name}, {model}"), [["Query", "nDCG@10", "BM25's"], *rows])
    return "\n\n".join(filter(None, blocks)) + "\n"
