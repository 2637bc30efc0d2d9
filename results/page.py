"""Writes the docs' tables of results from the files beside this one, each between the two comments that name it."""

import json
import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import findings
import polars as pl
import sweeps
from records import HERE

from semcomp.tasks.distillation.contrasts import KINDS
from semcomp_platform.reports import tables
from semcomp_platform.reports.figures import with_published

DOCS = HERE.parent / "docs"
COSTS = HERE / "costs" / "recipes.json"
GENERATED = re.compile(r"(?s)(<!-- results/page.py writes: (.+?) -->).*?<!-- to here -->")

OWN_TASKS = {
    "Sentiment on SST": {
        "Root": ("sst", "root_accuracy"),
        "All phrases": ("sst", "phrase_accuracy"),
        "Binary root": ("sst-binary", "root_accuracy"),
        "Binary phrases": ("sst-binary", "phrase_accuracy"),
    },
    "Phrases known whole": {
        "Root": ("sst", "root_accuracy"),
        "All phrases": ("sst", "phrase_accuracy"),
        "Seen n-grams": ("sst", "seen_accuracy"),
        "Unseen n-grams": ("sst", "unseen_accuracy"),
    },
    "Tweets, by SemEval's F1": {f"SemEval-{year}": ("tweets", f"twitter-{year}test-a_f1") for year in (2013, 2014)},
    "A lexicon on Sentiment140": {"Accuracy": ("tweets", "accuracy")},
    "Inference": {
        "SNLI": ("snli", "accuracy"),
        "MoNLI": ("monli-verdicts", "accuracy"),
        "Plain": ("monli-verdicts", "plain_accuracy"),
        "Negated": ("monli-verdicts", "negated_accuracy"),
        "MultiNLI matched": ("multinli", "matched_accuracy"),
        "Mismatched": ("multinli", "mismatched_accuracy"),
    },
    "Relatedness on SICK": {name: ("sick-task", name.lower()) for name in ("Pearson", "Spearman", "MSE")},
    "Parsing the Penn sample": {name: ("treebank", name.lower()) for name in ("F1", "Precision", "Recall")}
    | {"Tags": ("treebank", "tag_accuracy"), "Oracle F1": ("treebank", "oracle_f1")}
    | {"Unlabelled F1": ("treebank", "unlabelled_f1"), "Right-branching": ("treebank", "right_branching_f1")}
    | {"CRAFT F1": ("craft", "f1"), "CRAFT oracle F1": ("craft", "oracle_f1")},
    "SST from raw text, under each parser": {"Root": ("sst.raw", "root_accuracy")},
    "Relations in SemEval-2010 Task 8": {"Macro F1": ("semeval2010-task8", "macro_f1")},
    "Topics in AG News": {"Accuracy": ("ag-news", "accuracy")},
    "Words from their parts": {"Cosine": ("word-vectors", "cosine"), "Windows": ("books", "window_accuracy")},
    "Writing sentences": {"Perplexity": ("books", "perplexity"), "KL": ("books", "kl")}
    | {"Active units": ("books", "active_units"), "Loss from its own code": ("books", "reconstruction_loss")}
    | {"From another's": ("books", "shuffled_loss")},
    "Students, on generated contrasts": {"Cosine with the teacher": ("sentences", "cosine")}
    | {kind.replace("_", " ").capitalize(): ("sentences", f"{kind}_accuracy") for kind in KINDS},
    "Rebuilding word vectors": {"Error": ("books", "loss")},
}
"""Each table's columns, as an evaluation and a metric."""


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


def _costs(own: dict[str, Any] | None) -> list[str]:
    if own is None:
        return [""] * 3
    speeds = (f"{own[kind]:,.0f} ({own[f'{kind}_ratio']:.2f}×)" for kind in ("train", "predict"))
    return [f"{own['parameters']:,}", *speeds]


def _belongs(model: str, heading: str) -> bool:
    """The merged RNTNs, the autoencoders and the lexicon have tables of their own."""
    apart = {"sst/merge": "Phrases known whole", "autoencoder": "Rebuilding word vectors"}
    apart["pmi-lexicon"] = "A lexicon on Sentiment140"
    return all((mark in model) == (heading == own) for mark, own in apart.items())


def _own_task(heading: str, figures: pl.DataFrame) -> str:
    """A recipe for two classes shares the row of the one for five."""
    columns, costs, rows = OWN_TASKS[heading], json.loads(COSTS.read_text()), dict[str, dict]()
    for one in figures.iter_rows(named=True):
        if (key := (one["evaluation"], one["metric"])) in columns.values() and _belongs(one["model"], heading):
            rows.setdefault(one["model"].replace("sst-binary/", "sst/"), {})[key] = one
    table = [["Recipe", *columns, "Parameters", "Train", "Predict"], ["---", *["--:"] * (len(columns) + 3)]]
    table += [
        [name, *(tables.cell(rows[name].get(key)) for key in columns.values()), *_costs(costs.get(name))]
        for name in rows
    ]
    if not costs.keys() & rows.keys():
        table = [row[:-3] for row in table]
    return "".join(f"| {' | '.join(row)} |\n" for row in table)


def all_tables() -> dict[str, str]:
    figures = _figures()
    by_head = pl.col("suite").is_in(["task", "inference"])
    legend, *suites = tables.markdown(figures.filter(~by_head)).strip().split("\n\n")
    found = {"Legend": legend + "\n", "Sweeps on SNLI": sweeps.table()} | findings.tables()
    found |= {heading: _own_task(heading, figures.filter(by_head)) for heading in OWN_TASKS}
    return found | {heading[3:]: table + "\n" for heading, table in pairwise(suites) if heading.startswith("## ")}


def pages() -> dict[Path, str]:
    """Each page that has a table, with its tables made anew."""
    made, texts = all_tables(), {file: file.read_text(encoding="utf-8") for file in DOCS.glob("*.md")}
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
