"""Entailment between sentences that differ in one word, whose direction a negation turns round."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
import polars as pl

from semcomp.explanations.verdicts import likeliest
from semcomp.metrics.scores import share
from semcomp_platform.evaluations.evaluation import Evaluation, Items, Metrics, Vectors, texts_in
from semcomp_platform.evaluations.probes import ProbeConfig, best_fit, directed, one_hot, right
from semcomp_platform.evaluations.sick import SICKEntailment
from semcomp_platform.registry import Unfit

_FILES = {"pmonli.jsonl": False, "nmonli_train.jsonl": True, "nmonli_test.jsonl": True}


def _row(line: str) -> dict[str, str]:
    item = json.loads(line)
    return {"text": item["sentence1"], "text2": item["sentence2"], "label": item["gold_label"]}


def _by_negation(items: Items, figure: str, hits: np.ndarray) -> Metrics:
    """The accuracy, and the share of `hits` among the plain pairs and among the negated ones."""
    metrics = {"accuracy": float(items["right"].mean()), "count": len(items["right"])}
    for name, mask in (("plain", ~items["negated"]), ("negated", items["negated"])):
        metrics |= share(f"{name}_{figure}", hits & mask, mask)
    return metrics


class MoNLI(Evaluation):
    """The probe learns entailment from SICK, and none of MoNLI.

    Such a probe calls nearly any two similar sentences an entailment. So it is also asked which way round a pair is the
    likelier one, which needs no threshold; a tie is a miss.
    """

    suite, headline = "composition", ("accuracy", "plain_direction", "negated_direction")
    directions: ClassVar = {"*_direction": "max"}
    folder, origin, whole = "stress/monli", "MoNLI (Geiger et al. 2020)", 2678
    chance_level = 0.5

    def tests(self) -> pl.DataFrame:
        return pl.concat(
            self.lines(name, _row).with_columns(split=pl.lit("test"), negated=_FILES[name]) for name in _FILES
        )

    def scored_texts(self) -> Iterator[str]:
        return texts_in(self.tests())

    def read(self) -> pl.DataFrame:
        taught = SICKEntailment(ProbeConfig()).splits("train", "dev").filter(pl.col("label") != "contradiction")
        return pl.concat([self.tests(), taught.drop("score").with_columns(negated=False)])

    def judge(self, rows: pl.DataFrame, vectors: Vectors) -> Items:
        u, v, entails = vectors(rows["text"]), vectors(rows["text2"]), (rows["label"] == "entailment").to_numpy()
        x, (train, dev, test) = directed(u, v), ((rows["split"] == one).to_numpy() for one in ("train", "dev", "test"))
        fit = best_fit(x[train], one_hot(entails[train].astype(int)), lambda fit: right(fit, x[dev], entails[dev]))
        given, turned = (fit.logits(pairs) @ [-1, 1] for pairs in (x[test], directed(v[test], u[test])))
        ordered = np.where(entails[test], given - turned, turned - given) > 1e-5
        return {"right": (given > 0) == entails[test], "ordered": ordered, "negated": rows["negated"].to_numpy()[test]}

    def metrics(self, items: Items) -> Metrics:
        return _by_negation(items, "direction", items["ordered"])


class MoNLIVerdicts(MoNLI):
    """A model that learned inference answers by itself. Any label but entailment counts as MoNLI's neutral."""

    suite, needs, headline = "inference", "pairs", ("accuracy", "plain_accuracy", "negated_accuracy")

    def require(self, labels: Sequence[str]) -> None:
        super().require(labels)
        if "entailment" not in map(str.lower, labels):
            raise Unfit("This needs a model with the label entailment; train a recipe such as snli/lstm.")

    def read(self) -> pl.DataFrame:
        return self.tests()

    def observe(self, model: Any, rows: pl.DataFrame) -> list[str]:
        verdicts = model.predict(rows.select("text", "text2").rows())
        return [(one["label"] or likeliest(one)).lower() for one in verdicts]

    def judge(self, rows: pl.DataFrame, vectors: Any) -> Items:
        right = (np.array(vectors) == "entailment") == (rows["label"] == "entailment").to_numpy()
        return {"right": right, "negated": rows["negated"].to_numpy()}

    def metrics(self, items: Items) -> Metrics:
        return _by_negation(items, "accuracy", items["right"])
