"""Which of three sentences means the same as a fourth, when they differ by a negation or an antonym."""

import json
import re
from typing import Any

import numpy as np
import polars as pl

from semcomp_platform.evaluations.evaluation import Evaluation, Items, Metrics, Vectors

_NOT = re.compile(r"\bnot\b|n't\b", re.IGNORECASE)


def _row(line: str) -> dict[str, str]:
    item = json.loads(line)
    right = item["sentences"].pop(item["label"])
    return dict(zip(("text", "text2", "text3", "text4"), (item["input"], right, *item["sentences"]), strict=True))


class SemAntoNeg(Evaluation):
    """`text2` is the right answer. It must be the nearest by itself: a tie is a miss."""

    suite, headline = "composition", ("accuracy",)
    folder, origin, whole = "stress/semantoneg", "SemAntoNeg (Vahtola et al. 2022)", 3152
    compared = (("text", "text2"), ("text", "text3"), ("text", "text4"))

    def read(self) -> pl.DataFrame:
        return self.lines("SemAntoNeg_v1.0.json", _row)

    def judge(self, rows: pl.DataFrame, vectors: Vectors) -> Items:
        right, *wrong = (vectors.cosines(rows["text"], rows[name]) for name in ("text2", "text3", "text4"))
        return {"right": right > np.max(wrong, axis=0) + 1e-6}

    def metrics(self, items: Items) -> Metrics:
        return {"accuracy": float(items["right"].mean()), "count": len(items["right"])}

    def details(self, rows: pl.DataFrame, items: Items, vectors: Vectors) -> dict[str, Any]:
        allowed = np.array([[not _NOT.search(text) for text in row[1:]] for row in rows.rows()])
        allowed[~allowed.any(axis=1)] = True
        avoiding = float(np.mean(allowed[:, 0] / allowed.sum(axis=1)))
        return {"baselines": {"chance": 1 / 3, "avoid not, then guess": avoiding}}
