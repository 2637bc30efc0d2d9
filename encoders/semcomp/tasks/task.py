"""What every task offers. One that learns subclasses `GradientTask`, `CountingTask` or `FittingTask`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from torch import Tensor

from semcomp.component import ModelComponent
from semcomp.errors import UserError
from semcomp.inference.abilities import Ability
from semcomp.inference.decisions import Prediction
from semcomp.metrics.selection import Direction, Metrics, Outcomes, figures
from semcomp.models.backbone import Backbone
from semcomp.sentences import SECOND, Sentences
from semcomp.text.columns import FEATURE_CELLS

__all__ = ["Loss", "Metrics", "Outcomes", "Prediction", "Task"]


class Loss(NamedTuple):
    """A sum over some `items`. The loop divides by the items of all workers, so their number changes nothing."""

    total: Tensor
    items: int


class Task(ModelComponent, ABC):
    """A head and its metrics. It is built as `Task(config, size, labels)`, with the encoder's size.

    learns_by:      the ability that says how it learns
    learner:        the `Learner` that trains it, as `module:Class`, so that a model which only predicts imports none
    columns:        the shard columns that it reads
    gives_labels:   `predict` labels single texts
    takes_pairs:    `predict` judges pairs
    matches:        it has `judge` in place of `predict`, and `compiled`; see `inference/matching/`
    takes_features: it goes with an encoder that `gives_features`
    parses:         it goes with an encoder that does
    takes_documents: a text's vector is all that it needs of the encoder, so its recipes read long texts whole
    reads_columns:  it reads a row's texts apart, and its features. Any other task gets the texts joined
    directions:     for each metric, or pattern such as `*_gap`, whether its `max` or its `min` is best. The field's
                    usual names, such as `accuracy` and `mae`, need no entry
    headlines:      the metrics, or patterns, that a report's summary shows after the first two
    """

    learns_by: ClassVar[Ability]
    learner: ClassVar[str]
    columns: ClassVar[tuple[str, ...]] = ("tokens",)
    gives_labels: ClassVar[bool] = False
    takes_pairs: ClassVar[bool] = False
    matches: ClassVar[bool] = False
    takes_features: ClassVar[bool] = False
    parses: ClassVar[bool] = False
    takes_documents: ClassVar[bool] = False
    reads_columns: ClassVar[bool] = False
    directions: ClassVar[Mapping[str, Direction]] = {}
    headlines: ClassVar[Sequence[str]] = ("*accuracy",)

    @classmethod
    def abilities(cls) -> set[Ability]:
        if not hasattr(cls, "learner"):
            raise UserError(
                f"The task {cls.__name__} cannot learn; subclass GradientTask, CountingTask or FittingTask."
            )
        able: dict[Ability, bool] = {"labels": cls.gives_labels, "pairs": cls.takes_pairs, "parses": cls.parses}
        able["matching"] = cls.matches
        return {ability for ability in able if able[ability]} | {cls.learns_by}

    @classmethod
    def misfit(cls, columns: Sequence[str]) -> str | None:
        """Why it cannot use a corpus with these columns, as the rest of a sentence about the task."""
        if missing := [column for column in cls.columns if column not in columns]:
            return f"needs {missing[0]!r}, which this corpus lacks; use another"
        if cls.gives_labels and f"{SECOND}tokens" in columns:
            remedy = "train on it with task=classify-pairs, or score on it with --on labelled-pairs"
            return f"takes single texts, and this corpus has pairs; {remedy}"
        if FEATURE_CELLS in columns and not cls.reads_columns:
            return "reads text alone; leave corpus.features out, or use table/classify"
        return None

    @classmethod
    def headline(cls, metrics: Metrics) -> list[str]:
        names = figures(metrics)
        return [name for name in names if name in names[:2] or any(fnmatchcase(name, one) for one in cls.headlines)]

    def attach(self, backbone: Backbone) -> None:
        """Called whenever the model's parts have been built or loaded. It may refuse them."""
        if not (backbone.encoder.size or backbone.encoder.gives_features):
            raise UserError("This task needs a sentence's vector, and the encoder gives none; choose one such as gru.")

    def adopt(self, other: "Task") -> None:
        """Called in a warm start with the base model's task, after its encoder is copied. Most tasks start afresh."""

    def read(self, rows: pa.Table) -> Any:
        """The batch that `loss` and `outcomes` take. It is read ahead of its step, so nothing random belongs here."""
        return rows

    @abstractmethod
    def outcomes(self, backbone: Backbone, batch: Any) -> Outcomes: ...

    @abstractmethod
    def metrics(self, outcomes: Outcomes) -> Metrics:
        """Scores under plain names, beside `count`. Unless a recipe names another, the first picks the checkpoint."""

    def independent(self, outcomes: Outcomes) -> Outcomes:
        """For a task whose rows are scored against each other: a split's outcomes, as entries that can be resampled.

        `metrics` must take either form.
        """
        return outcomes

    def validate(self, tokens: Sequence[str]) -> str | None:
        """Why a text can have no label, as the rest of a sentence about it."""
        return None

    def predict(self, backbone: Backbone, sentences: Sentences) -> list[Prediction]:
        """A task that `gives_labels` returns a JSON object for each sentence.

        One that `takes_pairs` gets all the first sentences and then all the second, and returns one for each pair.
        """
        raise UserError("This model's task gives no labels; use its vectors, through embed or encode.")

    def warnings(self, metrics: Metrics) -> list[str]:
        """What a user should be told about a model with these dev scores."""
        return []

    def details(self) -> dict[str, Any]:
        """What a report can draw of the model itself."""
        return {}

    def save(self, folder: Path) -> None:
        """Write whatever it has learned that is no tensor."""

    def restore(self, folder: Path) -> None:
        """Read what `save` wrote. The weights are loaded afterwards."""


def joined(parts: list[Outcomes]) -> Outcomes:
    parts = [part for part in parts if part]
    return {name: np.concatenate([part[name] for part in parts]) for name in (parts[0] if parts else ())}
