"""Writes the docs' tables of results from the files beside this one, each between the two comments that name it."""

import json
import re
from pathlib import Path
from typing import Any

import findings
import polars as pl
import sweeps
from layouts import TABLES, Table
from records import HERE

from semcomp_platform.reports import tables
from semcomp_platform.reports.figures import with_published

DOCS = HERE.parent / "docs"
COSTS = HERE / "costs" / "recipes.json"
GENERATED = re.compile(r"(?s)(<!-- results/page.py writes: (.+?) -->).*?<!-- to here -->")


def _figures() -> pl.DataFrame:
    records = [json.loads(file.read_text()) for file in HERE.glob("*.json")]
    records.sort(key=lambda one: (not one["seeds"], one["model"].split("/")))
    rows = [
        dict(zip(one["columns"], row, strict=True), model=one["model"], title=one["recipe"], headline=True)
        for one in records
        for row in one["figures"]
    ]
    untested = {"label": "model", "against": pl.lit(None, pl.String), "p_value": pl.lit(None, pl.Float64)}
    return with_published(pl.from_dicts(rows, infer_schema_length=None).with_columns(**untested))


def _written(columns: list[str], rows: dict[str, list[str]]) -> str:
    header = [["Model", *columns], ["---", *["--:"] * len(columns)]]
    return tables.written(header + [[name, *cells] for name, cells in rows.items()]) + "\n"


def _scores(table: Table, figures: pl.DataFrame) -> str:
    rows: dict[str, dict[tuple[str, str], Any]] = {}
    for figure in figures.iter_rows(named=True):
        key = (figure["evaluation"], figure["metric"])
        if key in table.columns.values() and re.match(table.models, figure["model"]):
            rows.setdefault(figure["model"], {})[key] = figure
    cells = {name: [tables.cell(row.get(key)) for key in table.columns.values()] for name, row in rows.items()}
    return _written(list(table.columns), cells)


def _costs(figures: pl.DataFrame) -> str:
    """Of the recipes that have scores. The rates are of several runs, so only their ratios compare."""
    costs = json.loads(COSTS.read_text())
    rows = {
        name: [f"{cost['parameters']:,}", f"{cost['train_ratio']:.2f}×", f"{cost['predict_ratio']:.2f}×"]
        for name in figures["model"].unique(maintain_order=True)
        if (cost := costs.get(name))
    }
    return _written(["Parameters", "Train", "Predict"], rows)


def all_tables() -> dict[str, str]:
    figures = _figures()
    found = {"Legend": tables.LEGEND + "\n", "Costs": _costs(figures), "Sweeps on SNLI": sweeps.table()}
    return found | findings.tables() | {heading: _scores(table, figures) for heading, table in TABLES.items()}


def pages() -> dict[Path, str]:
    """Each page that has a table, with its tables made anew."""
    made, texts = all_tables(), {file: file.read_text(encoding="utf-8") for file in DOCS.rglob("*.md")}
    placed = [match[2] for text in texts.values() for match in GENERATED.finditer(text)]
    if wrong := sorted(name for name in {*made, *placed} if placed.count(name) != 1 or name not in made):
        raise SystemExit(f"Each table stands once in the docs, and these do not: {', '.join(wrong)}.")
    return {
        file: GENERATED.sub(lambda match: f"{match[1]}\n\n{made[match[2]]}\n<!-- to here -->", text)
        for file, text in texts.items()
        if GENERATED.search(text)
    }


def write_pages() -> None:
    for file, text in pages().items():
        if text != file.read_text(encoding="utf-8"):
            file.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write_pages()
