"""The three things that a table's rows may be labelled with, and all that differs among them.

A row's target is a vector with a number for each output: a probability, or the standardised value.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from semcomp.errors import UserError
from semcomp.io.shards import Split
from semcomp.linear.layers import Floats
from semcomp.linear.objectives import BinaryCrossEntropy, CrossEntropy, Objective, SquaredError
from semcomp.linear.thresholds import best_thresholds
from semcomp.metrics.scores import calibration_error, correlations, f1, label_counts, share
from semcomp.sentences import Sentences, flattened
from semcomp.tasks.classification.labels import Labels
from semcomp.tasks.task import Metrics, Outcomes, Prediction

_THRESHOLD_FOLDS = 5


class Target(ABC):
    """`column` is of the shards, and `objective` is its loss on arrays."""

    kind: ClassVar[str]
    column: ClassVar[str]
    objective: ClassVar[Objective]

    @property
    def suspect_loss(self) -> float:
        """A held-out row with a higher one is probably mislabelled: its label got a tenth of an even share."""
        return float(np.log(10 * self.outputs))

    def __init__(self, names: Sequence[str]) -> None:
        self.labels, self.names, self.outputs = Labels(names), names, len(names)

    def stored(self) -> dict[str, Any]:
        """As JSON, for `stored_target`."""
        return {"target": self.kind, "settings": {}}

    def labelled(self, rows: pa.Table) -> pa.Table:
        """Those of the rows that have a target."""
        return rows.filter(pc.field(self.column).is_valid()) if rows[self.column].null_count else rows

    def read(self, rows: pa.Table) -> Floats:
        if self.column not in rows.schema.names or rows[self.column].null_count:
            raise UserError(
                f"This model learned {self.kind!r} targets, which these rows lack; score it on the corpus targets, "
                f"with --set corpus.target={self.kind} and --set corpus.unlabelled=false."
            )
        return self._read(rows[self.column])

    @abstractmethod
    def _read(self, column: pa.ChunkedArray) -> Floats: ...

    @abstractmethod
    def losses(self, scores: Tensor, targets: Tensor) -> Tensor:
        """[rows] those of `objective`, for autograd."""

    def outcomes(self, scores: Floats, targets: Floats) -> Outcomes:
        losses = self.objective.losses(scores, targets).astype(np.float64)
        return self._outcomes(self.objective.expected(scores), targets) | {"losses": losses}

    def choose_thresholds(self, scores: Floats, targets: Floats) -> None:  # noqa: B027
        """From the scores of held-out rows, if it is of a kind that has thresholds."""

    def held_out_outcomes(self, scores: Floats, targets: Floats) -> Outcomes:
        """Of the rows that chose the thresholds. Each is judged under those that the others would choose."""
        return self.outcomes(scores, targets)

    @abstractmethod
    def _outcomes(self, expected: Floats, targets: Floats) -> Outcomes: ...

    @abstractmethod
    def metrics(self, outcomes: Outcomes, threshold: float | None = None) -> Metrics: ...

    def predictions(self, scores: Floats, sentences: Sentences) -> list[Prediction]:
        return [verdict | {"tokens": tokens} for verdict, tokens in zip(self._verdicts(scores), sentences, strict=True)]

    @abstractmethod
    def _verdicts(self, scores: Floats) -> list[Prediction]: ...

    @abstractmethod
    def uncertainty(self, scores: Floats) -> Floats:
        """[rows] how unsure the model is."""

    @abstractmethod
    def suggestions(self, scores: Floats) -> list[dict[str, Any]]:
        """The model's answers, to stand beside the cells that a person is to fill in."""


class OneLabel(Target):
    """A softmax, under cross-entropy."""

    kind, column, objective = "class", "label", CrossEntropy()

    def _read(self, column: pa.ChunkedArray) -> Floats:
        return np.eye(self.outputs, dtype=np.float32)[self.labels.ids(column)]

    def losses(self, scores: Tensor, targets: Tensor) -> Tensor:
        return cross_entropy(scores, targets, reduction="none")

    def _outcomes(self, expected: Floats, targets: Floats) -> Outcomes:
        return {"gold": targets.argmax(axis=1), "chosen": expected.argmax(axis=1), "confidence": expected.max(axis=1)}

    def metrics(self, outcomes: Outcomes, threshold: float | None = None) -> Metrics:
        gold, chosen, confidence = outcomes["gold"], outcomes["chosen"], outcomes["confidence"]
        metrics = {"accuracy": float(np.mean(right := gold == chosen)), "macro_f1": self.labels.macro_f1(gold, chosen)}
        metrics |= {"loss": float(outcomes["losses"].mean()), "calibration_error": calibration_error(confidence, right)}
        if threshold is not None:
            answered = confidence >= threshold
            metrics |= {"coverage": float(answered.mean())} | share("answered_accuracy", right & answered, answered)
        return metrics | {"count": len(gold)}

    def _verdicts(self, scores: Floats) -> list[Prediction]:
        return self.labels.verdicts(torch.from_numpy(scores))

    def uncertainty(self, scores: Floats) -> Floats:
        """1 less the margin between the two likeliest labels."""
        ranked = np.sort(self.objective.expected(scores), axis=1)
        return 1 - ranked[:, -1] + ranked[:, -2]

    def suggestions(self, scores: Floats) -> list[dict[str, Any]]:
        rows = self.objective.expected(scores)
        return [{"suggested": self.names[row.argmax()], "confidence": round(float(row.max()), 3)} for row in rows]


class SeveralLabels(Target):
    """A sigmoid for each label, under binary cross-entropy. A label is given if its probability reaches its threshold.

    A user's `threshold` overrules the `thresholds` that were chosen. With neither, it is 0.5.
    """

    kind, column, objective = "labels", "labels", BinaryCrossEntropy()
    threshold: float | None = None

    def __init__(self, names: Sequence[str], thresholds: list[float] | None = None) -> None:
        super().__init__(names)
        self.thresholds = thresholds

    def stored(self) -> dict[str, Any]:
        return {"target": self.kind, "settings": {"thresholds": self.thresholds} if self.thresholds else {}}

    @property
    def least(self) -> float | list[float]:
        """The probability that a label must reach: one for all, or one for each."""
        return (self.thresholds or 0.5) if self.threshold is None else self.threshold

    def choose_thresholds(self, scores: Floats, targets: Floats) -> None:
        self.thresholds = best_thresholds(self.objective.expected(scores), targets)

    def held_out_outcomes(self, scores: Floats, targets: Floats) -> Outcomes:
        outcomes, trial, folds = self.outcomes(scores, targets), copy(self), np.arange(len(scores)) % _THRESHOLD_FOLDS
        for held in (folds == fold for fold in np.unique(folds)):
            trial.choose_thresholds(scores[~held], targets[~held])
            outcomes["chosen_sets"][held] = trial.outcomes(scores[held], targets[held])["chosen_sets"]
        return outcomes

    def _read(self, column: pa.ChunkedArray) -> Floats:
        (names, offsets), targets = flattened(column), np.zeros((len(column), self.outputs), np.float32)
        targets[np.repeat(np.arange(len(column)), np.diff(offsets)), self.labels.ids(names)] = 1
        return targets

    def losses(self, scores: Tensor, targets: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(scores, targets, reduction="none").sum(dim=1)

    def _outcomes(self, expected: Floats, targets: Floats) -> Outcomes:
        chosen = expected >= np.array(self.least)
        return {"gold_sets": targets >= 0.5, "chosen_sets": chosen, "top_probability": expected.max(axis=1)}

    def metrics(self, outcomes: Outcomes, threshold: float | None = None) -> Metrics:
        gold, chosen = outcomes["gold_sets"], outcomes["chosen_sets"]
        counts = label_counts(gold, chosen, self.outputs)
        some = gold.any() or chosen.any()
        return {
            "micro_f1": float(f1(*map(np.sum, counts))) if some else 1.0,
            "macro_f1": float(np.nanmean(f1(*counts))) if some else 1.0,
            "exact_accuracy": float((gold == chosen).all(axis=1).mean()),
            "loss": float(outcomes["losses"].mean()),
            "count": len(gold),
        }

    def _verdicts(self, scores: Floats) -> list[Prediction]:
        least = dict(zip(self.labels.names, np.broadcast_to(self.least, self.outputs).tolist(), strict=True))
        found = [dict(zip(self.labels.names, row, strict=True)) for row in self.objective.expected(scores).tolist()]
        ranked = ((row, sorted(row, key=row.__getitem__, reverse=True)) for row in found)
        return [{"labels": [n for n in names if row[n] >= least[n]], "probabilities": row} for row, names in ranked]

    def uncertainty(self, scores: Floats) -> Floats:
        return ((chances := self.objective.expected(scores)) * (1 - chances)).sum(axis=1)

    def suggestions(self, scores: Floats) -> list[dict[str, Any]]:
        return [{"suggested": verdict["labels"]} for verdict in self._verdicts(scores)]


class Number(Target):
    """Squared error, in standard deviations of the training values."""

    kind, column, objective = "number", "score", SquaredError()
    suspect_loss = 4.0

    def __init__(self, names: Sequence[str] = (), mean: float = 0.0, deviation: float = 1.0) -> None:
        self.names, self.outputs, self.mean, self.deviation = names, 1, mean, deviation

    def stored(self) -> dict[str, Any]:
        return {"target": self.kind, "settings": {"mean": self.mean, "deviation": self.deviation}}

    def _read(self, column: pa.ChunkedArray) -> Floats:
        return ((column.to_numpy()[:, None] - self.mean) / self.deviation).astype(np.float32)

    def _values(self, targets: Floats) -> np.ndarray:
        return targets[:, 0].astype(np.float64) * self.deviation + self.mean

    def losses(self, scores: Tensor, targets: Tensor) -> Tensor:
        return (scores - targets).square().sum(dim=1)

    def _outcomes(self, expected: Floats, targets: Floats) -> Outcomes:
        return {"gold_value": self._values(targets), "chosen_value": self._values(expected)}

    def metrics(self, outcomes: Outcomes, threshold: float | None = None) -> Metrics:
        gold, chosen = outcomes["gold_value"], outcomes["chosen_value"]
        square = float(np.mean((gold - chosen) ** 2))
        metrics = {"rmse": square**0.5, "mae": float(np.abs(gold - chosen).mean())}
        if np.ptp(gold) and np.ptp(chosen):
            metrics |= {"r2": 1 - square / float(gold.var())} | correlations(gold, chosen)
        return metrics | {"count": len(gold)}

    def _verdicts(self, scores: Floats) -> list[Prediction]:
        return [{"score": value} for value in self._values(scores).tolist()]

    def uncertainty(self, scores: Floats) -> Floats:
        """It has no measure of that."""
        return np.ones(len(scores), np.float32)

    def suggestions(self, scores: Floats) -> list[dict[str, Any]]:
        return [{"suggested": verdict["score"]} for verdict in self._verdicts(scores)]


_KINDS: dict[str, type[Target]] = {kind.kind: kind for kind in (OneLabel, SeveralLabels, Number)}


def stored_target(stored: Mapping[str, Any], labels: Sequence[str]) -> Target:
    return _KINDS[stored["target"]](labels, **stored["settings"])


def target_of(train: Split, labels: Sequence[str], unseen: str | None = None) -> tuple[Target, int]:
    """Whichever the rows have, and the number of rows that lack it. If they all do, it is of the kind `unseen`."""
    columns = [kind.column for kind in _KINDS.values()]
    parts = (table.select([name for name in columns if name in table.schema.names]) for table in train.tables())
    # Copies, for a view would keep all of a store's shard in memory.
    rows = pa.concat_tables(part.take(np.arange(len(part))) for part in parts)
    for kind in _KINDS.values():
        if kind.column in rows.schema.names and (unlabelled := rows[kind.column].null_count) < len(rows):
            if kind is not Number:
                return kind(labels), unlabelled
            values = rows[kind.column].drop_null().to_numpy()
            return Number(labels, float(values.mean()), float(values.std()) or 1.0), unlabelled
    if unseen in _KINDS:
        return _KINDS[unseen](labels) if labels else Number(), len(train)
    raise UserError("No training row has a label; give some of them one.")
