"""Two passages that differ by a negation, and a question that a person wrote for each."""

import json

import polars as pl

from semcomp_platform.evaluations.evaluation import Evaluation, Items, Metrics, Vectors, texts_under


class NevIR(Evaluation):
    """An item is right if both questions put their own passage first. A tie is a miss."""

    suite, headline = "composition", ("pairwise_accuracy",)
    folder, origin, whole = "stress/nevir", "NevIR (Weller et al. 2024)", 1383
    chance_level = 0.25
    compared = (("text", "text3"), ("text", "text4"), ("text2", "text3"), ("text2", "text4"))
    of_queries = True

    def read(self) -> pl.DataFrame:
        return self.lines("test.jsonl", lambda line: texts_under(json.loads(line), "q1", "q2", "doc1", "doc2"))

    def judge(self, rows: pl.DataFrame, vectors: Vectors) -> Items:
        first, second = (
            vectors.cosines(rows[query], rows["text3"]) - vectors.cosines(rows[query], rows["text4"])
            for query in ("text", "text2")
        )
        return {"right": (first > 1e-6) & (second < -1e-6)}

    def metrics(self, items: Items) -> Metrics:
        return {"pairwise_accuracy": float(items["right"].mean()), "count": len(items["right"])}
