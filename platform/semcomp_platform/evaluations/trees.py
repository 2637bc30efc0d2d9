"""The trees that a model builds, beside the treebank's and beside trees that need no grammar."""

import random
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import polars as pl

from semcomp.structure.trees import Tree
from semcomp_platform.evaluations.evaluation import Evaluation, Items, Metrics
from semcomp_platform.evaluations.transfer import sst_rows

Spans = set[tuple[int, int]]


def _merged(words: int, choose: Callable[[int], int]) -> Spans:
    """The spans made by joining neighbours until one is left; `choose` picks among so many joints."""
    edges, spans = list(range(words + 1)), set()
    while len(edges) > 2:
        del edges[joint := 1 + choose(len(edges) - 2)]
        spans.add((edges[joint - 1], edges[joint]))
    return spans


def _inner(spans: Spans, words: int) -> Spans:
    """Single words and the whole sentence are in every tree."""
    return {(start, stop) for start, stop in spans if 1 < stop - start < words}


def _rivals(rows: pl.DataFrame) -> list[dict[str, Spans]]:
    chance, rivals = random.Random(0), []
    for left, right in rows.select("left", "right").rows():
        words, trees = (len(left) + 1) // 2, {"treebank": set(Tree(left, right).spans())}
        trees |= {"left": _merged(words, lambda _: 0), "right": _merged(words, lambda joints: joints - 1)}
        trees["random"] = _merged(words, chance.randrange)
        rivals.append({name: _inner(spans, words) for name, spans in trees.items()})
    return rivals


class Trees(Evaluation):
    """Unlabelled F1 over all the sentences' spans. Binary trees have equally many, so it is the share in common."""

    suite, needs = "trees", "phrases"
    headline = ("treebank_f1", "left_f1", "right_f1", "random_f1")
    directions: ClassVar = {"treebank_f1": "max", "*_f1": None}
    folder, origin, whole, has_dev = "sst", "SST (Socher et al. 2013)", 2210, True

    def read(self) -> pl.DataFrame:
        return sst_rows(self, "sst", (self.split,))

    def observe(self, model: Any, rows: pl.DataFrame) -> list[Spans]:
        found = model.phrases_of_tokens(rows["tokens"].to_list())
        return [{(phrase["start"], phrase["stop"]) for phrase in one["phrases"]} for one in found]

    def judge(self, rows: pl.DataFrame, vectors: list[Spans]) -> Items:
        pairs = list(zip(vectors, _rivals(rows), strict=True))
        items = {name: np.array([len(built & rivals[name]) for built, rivals in pairs]) for name in pairs[0][1]}
        return items | {"spans": np.array([len(rivals["treebank"]) for _, rivals in pairs])}

    def metrics(self, items: Items) -> Metrics:
        shares = {f"{name}_f1": float(items[name].sum() / items["spans"].sum()) for name in items if name != "spans"}
        return shares | {"count": len(items["spans"])}

    def details(self, rows: pl.DataFrame, items: Items, vectors: list[Spans]) -> dict[str, Any]:
        rivals = _rivals(rows)
        titles = {"left": "left-branching", "right": "right-branching", "random": "a random tree"}
        common = {title: sum(len(one[name] & one["treebank"]) for one in rivals) for name, title in titles.items()}
        return {"baselines": {title: count / int(items["spans"].sum()) for title, count in common.items()}}
