"""Whether a verb's subject settles its sense, as people judge it."""

from typing import Any, ClassVar

import numpy as np
import polars as pl

from semcomp.metrics.scores import share, spearman
from semcomp_platform.evaluations.evaluation import Evaluation, Items, Metrics, Vectors
from semcomp_platform.evaluations.similarity import rating


def _row(line: str) -> dict[str, Any]:
    _, verb, noun, landmark, score, kind = line.split()
    phrases = {"text": f"{noun} {verb}", "text2": f"{noun} {landmark}", "text3": noun, "text4": verb, "text5": landmark}
    return phrases | {"score": rating(score), "high": {"high": True, "low": False}[kind.lower()]}


class VerbSimilarity(Evaluation):
    """The cosine of "noun verb" and "noun landmark", against each person's rating.

    A rating is covered, and counts, if the model has a vector other than zero for each of its three words.
    """

    suite, headline = "verbs", ("spearman", "high_cosine", "low_cosine", "coverage")
    directions: ClassVar = {"*_cosine": None, "coverage": "max"}
    folder, origin, whole = "mitchell-lapata", "the ratings of Mitchell and Lapata (2008)", 3600

    def read(self) -> pl.DataFrame:
        return self.lines("ML2008.txt", _row, header=True)

    def judge(self, rows: pl.DataFrame, vectors: Vectors) -> Items:
        covered = np.all([vectors(rows[f"text{word}"]).any(axis=1) for word in (3, 4, 5)], axis=0)
        said = vectors.cosines(rows["text"], rows["text2"])
        return {"gold": rows["score"].to_numpy(), "said": said, "high": rows["high"].to_numpy(), "covered": covered}

    def metrics(self, items: Items) -> Metrics:
        said, covered = items["said"], items["covered"]
        metrics = {"spearman": spearman(items["gold"][covered], said[covered]) if covered.any() else np.nan}
        for name, mask in (("high", covered & items["high"]), ("low", covered & ~items["high"])):
            metrics |= share(f"{name}_cosine", said * mask, mask)
        return metrics | {"coverage": float(covered.mean()), "coverage_count": len(said), "count": int(covered.sum())}
