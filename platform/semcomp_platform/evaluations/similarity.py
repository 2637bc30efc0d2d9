"""Cosine similarity against human ratings."""

import csv
import math
from collections.abc import Sequence
from typing import Any, ClassVar

import polars as pl

from semcomp.metrics.scores import correlations
from semcomp_platform.evaluations.evaluation import Evaluation, Items, Metrics, Vectors, pair


def rating(field: str) -> float:
    if not math.isfinite(value := float(field)):
        raise ValueError
    return value


def _quoted_pair(line: str) -> dict[str, Any]:
    try:
        first, second, score = next(csv.reader([line], strict=True))
    except csv.Error as error:
        raise ValueError from error
    return {"text": first.strip(), "text2": second.strip(), "score": rating(score)}


class Cosine(Evaluation):
    """Its rows have `text`, `text2` and a `score`."""

    suite = "similarity"
    headline = ("spearman",)
    compared: ClassVar[Sequence[tuple[str, str]]] = (("text", "text2"),)

    def judge(self, rows: pl.DataFrame, vectors: Vectors) -> Items:
        return {"gold": rows["score"].to_numpy(), "said": vectors.cosines(rows["text"], rows["text2"])}

    def metrics(self, items: Items) -> Metrics:
        return correlations(**items) | {"count": len(items["gold"])}


class STSB(Cosine):
    """It is the publisher's tab-separated `sts-test.csv`, or the CSV `stsb-en-test.csv` that is downloaded."""

    folder, origin, whole, has_dev = "stsb", "the STS Benchmark (Cer et al. 2017)", 1379, True

    def read(self) -> pl.DataFrame:
        original, copy = f"sts-{self.split}.csv", f"stsb-en-{self.split}.csv"
        if not self.find(original) and (self.source is None or self.find(copy)):
            return self.lines(copy, _quoted_pair)
        return self.lines(original, pair(5, 6, score=(4, rating)))


class WordSim(Cosine):
    folder, origin, whole = "word-similarity/wordsim353", "WordSim-353 (Finkelstein et al. 2002)", 353

    def read(self) -> pl.DataFrame:
        return self.lines("combined.tab", pair(0, 1, score=(2, rating)), header=True)


class SimLex(Cosine):
    folder, origin, whole = "word-similarity/SimLex-999", "SimLex-999 (Hill et al. 2015)", 999

    def read(self) -> pl.DataFrame:
        return self.lines("SimLex-999.txt", pair(0, 1, score=(3, rating)), header=True)


class RareWords(Cosine):
    folder, origin, whole = "word-similarity/rw", "Rare Words (Luong et al. 2013)", 2034

    def read(self) -> pl.DataFrame:
        return self.lines("rw.txt", pair(0, 1, score=(2, rating)))
