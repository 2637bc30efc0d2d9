"""Public sets under $SEMCOMP_DATA as a user would hold them: frames of `text` and `label`, by split."""

import csv
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from semcomp.io.files import read_lines
from semcomp_platform.corpora.tables.splits.splitting import bucket
from semcomp_platform.registry import CORPORA

Splits = dict[str, pd.DataFrame]

DATA = Path(os.environ["SEMCOMP_DATA"])


def _frame(rows: list[tuple[str, str]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=["text", "label"])


def banking77() -> Splits:
    read = {split: pd.read_csv(DATA / f"banking77/{split}.csv") for split in ("train", "test")}
    return {split: rows.rename(columns={"category": "label"}) for split, rows in read.items()}


def imdb() -> Splits:
    files = {split: next(DATA.glob(f"counterfactual/imdb/{split}_paired.tsv*")) for split in ("train", "dev", "test")}
    read = {split: pd.read_csv(file, sep="\t", quoting=csv.QUOTE_MINIMAL) for split, file in files.items()}
    return {split: _frame(list(zip(rows["Text"], rows["Sentiment"], strict=True))) for split, rows in read.items()}


def sst2() -> Splits:
    """Whole sentences alone."""

    def rows(split: str) -> list[tuple[str, str]]:
        trees = [tree for tree in read_lines(next(DATA.glob(f"sst/trees/{split}.txt*"))) if tree[1] != "2"]
        return [(" ".join(re.findall(r" ([^()]+)\)", tree)), "good" if tree[1] > "2" else "bad") for tree in trees]

    return {split: _frame(rows(split)) for split in ("train", "dev", "test")}


def _a_file_each(folder: str) -> Splits:
    """These have no test rows of their own, so a fifth are taken by their texts' hashes."""
    files = sorted((DATA / "senteval" / folder).iterdir())
    rows = _frame([(line.strip(), file.suffix[1:]) for file in files for line in read_lines(file, "latin-1")])
    tested = rows["text"].map(bucket) % 5 == 0
    return {"train": rows[~tested], "test": rows[tested]}


def trec() -> Splits:
    files = {"train": DATA / "senteval/TREC/train_5500.label", "test": DATA / "senteval/TREC/TREC_10.label"}
    lines = {split: [line.split(" ", 1) for line in read_lines(file, "latin-1")] for split, file in files.items()}
    return {split: _frame([(text.strip(), kind.split(":")[0]) for kind, text in own]) for split, own in lines.items()}


def ag_news() -> Splits:
    records = [one for one in CORPORA.build("ag-news").records(DATA / "ag-news") if not one[1]["leaked"]]
    rows = [(split == "test", (record["text"], record["label"])) for split, record in records]
    return {split: _frame([row for tested, row in rows if tested == (split == "test")]) for split in ("train", "test")}


SETS: dict[str, Callable[[], Splits]] = {
    "banking77": banking77,
    "imdb": imdb,
    "sst-2": sst2,
    "mr": partial(_a_file_each, "MR"),
    "subj": partial(_a_file_each, "SUBJ"),
    "trec": trec,
    "ag-news": ag_news,
}


def few(rows: pd.DataFrame, each: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """So many rows of each class, and the others."""
    drawn = rows.groupby("label").sample(each, random_state=seed)
    return drawn, rows.drop(drawn.index)
