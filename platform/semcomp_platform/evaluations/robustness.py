"""A model's accuracy as more and more of its input's words are misspelt."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, ClassVar

import numpy as np
import polars as pl
import pyarrow as pa

from semcomp.errors import UserError
from semcomp.text.edits.noise import NOISES, has_letter
from semcomp_platform.corpora.public.sst import SST, BinarySST
from semcomp_platform.corpora.tables.labels import are_indices
from semcomp_platform.corpora.tables.table import Table, TableConfig
from semcomp_platform.data.tables.faults import log
from semcomp_platform.evaluations.evaluation import Evaluation, Items, Metrics
from semcomp_platform.evaluations.transfer import sst_rows
from semcomp_platform.evaluations.user_tables import UserTable
from semcomp_platform.registry import Unfit

RATES = (10, 20, 40)
"""Per cent of the words that have a letter."""
DRAWS = 3

Texts = list[list[str]]


def noisy(texts: Texts, kind: str, draw: int) -> Iterator[tuple[int, Texts]]:
    """The texts at each rate. Each text is its own seed, and a word that is changed stays so at the higher rates."""
    mutations = []
    for tokens in texts:
        random = Random(f"{kind} {draw} {' '.join(tokens)}")
        mutations.append([(100 * random.random(), w, NOISES[kind](w, random) if has_letter(w) else w) for w in tokens])
    for rate in RATES:
        yield rate, [[changed if roll < rate else word for roll, word, changed in text] for text in mutations]


class Robustness(Evaluation):
    """Each accuracy is the mean of `DRAWS` seeded draws, and a `drop` is how far it lies under the clean one."""

    needs, has_dev = "labels", True
    headline = ("accuracy", "typo_20_accuracy", "typo_20_drop", "elongation_20_drop", "case_20_drop")
    directions: ClassVar = {"*_drop": "min"}

    @abstractmethod
    def tokens(self, model: Any, rows: pl.DataFrame) -> Texts: ...

    @abstractmethod
    def correct(self, model: Any, rows: pl.DataFrame, texts: Texts) -> np.ndarray:
        """Whether the model gives each row's label to the text that stands in its place."""

    def observe(self, model: Any, rows: pl.DataFrame) -> Items:
        texts = self.tokens(model, rows)
        items = {"clean": self.correct(model, rows, texts).astype(np.float64)}
        for kind in NOISES:
            for draw in range(DRAWS):
                for rate, changed in noisy(texts, kind, draw):
                    items[f"{kind}_{rate}"] = items.get(f"{kind}_{rate}", 0) + self.correct(model, rows, changed)
        return {name: total if name == "clean" else total / DRAWS for name, total in items.items()}

    def judge(self, rows: pl.DataFrame, vectors: Items) -> Items:
        return vectors

    def metrics(self, items: Items) -> Metrics:
        means = {name: float(correct.mean()) for name, correct in items.items()}
        metrics = {"accuracy": (clean := means.pop("clean"))}
        for name, mean in means.items():
            metrics |= {f"{name}_accuracy": mean, f"{name}_drop": clean - mean}
        return metrics | {"count": len(items["clean"])}


class OnSST(Robustness):
    """At the roots of the treebank's own trees, so that the words are tested and the parser is not."""

    suite, folder, origin = "robustness", "sst", "SST (Socher et al. 2013)"
    corpus, whole = "sst", 2210

    def require(self, labels: Sequence[str]) -> None:
        super().require(labels)
        if set(labels) not in (set(SST.labels), set(BinarySST.labels)):
            raise Unfit("This needs a model with SST's five labels, or its two; for another, use labelled-robustness.")
        if len(labels) == len(BinarySST.labels):
            self.corpus, self.whole = "sst-binary", 1821  # type: ignore[misc]

    def read(self) -> pl.DataFrame:
        return sst_rows(self, self.corpus, (self.split,)).drop("phrase_labels")

    def tokens(self, model: Any, rows: pl.DataFrame) -> Texts:
        return rows["tokens"].to_list()

    def correct(self, model: Any, rows: pl.DataFrame, texts: Texts) -> np.ndarray:
        table = rows.drop("tokens").to_arrow(compat_level=pl.CompatLevel.oldest())
        outcomes = model.outcomes(table.append_column("tokens", pa.array(texts)))
        return outcomes["gold"] == outcomes["chosen"]


class OnTable(UserTable, Robustness):
    """From raw text. If the table names no splits, every row is scored."""

    Config = TableConfig

    def require(self, labels: Sequence[str]) -> None:
        super().require(labels)
        self.labels = {label.lower() for label in labels}

    def read(self) -> pl.DataFrame:
        rows = self.table(corpus := Table(self.config))
        if are_indices(self.labels, corpus.class_names):
            corpus.by_index = True
            rows = self.table(corpus)
        rows = rows.with_columns(pl.col("label").str.to_lowercase())
        if self.labels and (strangers := sorted(set(rows["label"]) - self.labels)):
            if self.labels.isdisjoint(rows["label"]):
                raise UserError(f"{self.path} has the label {strangers[0]!r}, which the model lacks; use the model's.")
            log.warning(f"The model lacks {', '.join(map(repr, strangers[:10]))}, so those rows count as errors.")
        whole = rows["split"].null_count() == len(rows)
        return self.untrained(rows.drop("split") if whole else rows.filter(split=self.split))

    def tokens(self, model: Any, rows: pl.DataFrame) -> Texts:
        return [model.tokenizer(text)[0] for text in rows["text"]]

    def correct(self, model: Any, rows: pl.DataFrame, texts: Texts) -> np.ndarray:
        """A row that the model abstains on under its threshold counts as wrong."""
        if model.columns and model.task.reads_columns:
            raise Unfit("This changes one text, and the model reads several columns; use a model of one.")
        results = model.predict_tokens(texts, abstain=False)
        if any("label" not in one for one in results):
            raise Unfit("This needs a model that gives each text one label, and not several or a number; use another.")
        return np.array([(one["label"] or "").lower() for one in results]) == rows["label"].to_numpy()
