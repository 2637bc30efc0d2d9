"""Pairs that share nearly all their words, of which only some are paraphrases."""

from pathlib import Path
from typing import Any

import polars as pl

from semcomp.errors import UserError
from semcomp.metrics.scores import average_precision
from semcomp_platform.data.tables import read_arrow, strings
from semcomp_platform.evaluations.evaluation import Evaluation, Items, Metrics, Vectors, pair

_ON_THE_HUB = "validation-00000-of-00001.parquet"
_COLUMNS = ("sentence1", "sentence2", "label")


class PAWS(Evaluation):
    """PAWS-Wiki's dev set, ranked by cosine. It is the archive's `dev.tsv`, or its authors' Parquet file on the Hub."""

    suite, headline = "composition", ("average_precision",)
    folder, origin, whole = "stress/paws", "PAWS-Wiki (Zhang et al. 2019)", 8000
    compared = (("text", "text2"),)

    def _from_parquet(self, file: Path) -> pl.DataFrame:
        rows = [
            row
            for chunk in read_arrow(file, dict.fromkeys(_COLUMNS, "a fresh copy"))
            for row in zip(*(strings(chunk, name, file) for name in _COLUMNS), strict=True)
        ]
        if {label for *_, label in rows} - {"0", "1"}:
            raise UserError(f"{file} has labels other than 0 and 1; get a fresh copy of {self.origin}.")
        frame = pl.DataFrame(rows, dict.fromkeys(("text", "text2", "label"), pl.String), orient="row")
        return frame.with_columns(pl.col("text", "text2").str.strip_chars(), pl.col("label").cast(pl.Int64))

    def read(self) -> pl.DataFrame:
        if self.located() and not self.find("dev.tsv") and (file := self.find(_ON_THE_HUB)):
            return self._from_parquet(file)
        return self.lines("dev.tsv", pair(1, 2, label=(3, ("0", "1").index)), header=True)

    def judge(self, rows: pl.DataFrame, vectors: Vectors) -> Items:
        return {"gold": rows["label"].to_numpy(), "scores": vectors.cosines(rows["text"], rows["text2"])}

    def metrics(self, items: Items) -> Metrics:
        return {"average_precision": average_precision(**items), "count": len(items["gold"])}

    def details(self, rows: pl.DataFrame, items: Items, vectors: Vectors) -> dict[str, Any]:
        return {"baselines": {"chance": float(items["gold"].mean())}}
