"""The three things that a table's rows may be labelled with, and all that differs among them.

A row's target is a vector with a number for each output: a probability, or the standardised value.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from semcomp.errors import UserError
from semcomp.sentences import flattened
from semcomp.tasks.decisions import decided
from semcomp.tasks.head.solver import Floats
from semcomp.tasks.labels import Labels
from semcomp.tasks.measures import calibration_error, correlations, share
from semcomp.tasks.task import Metrics, Outcomes, Prediction

_NEARLY_ZERO = 1e-4


class Target(ABC):
    """column:       of the shards
    hinge:        whether its outputs are labels, and not a value
    sharpness:    the factor from a cosine to a score
    usual_weight: of each member of the ensemble, before any evidence
    """

    kind: ClassVar[str]
    column: ClassVar[str]
    hinge: ClassVar[bool] = True
    sharpness: ClassVar[float] = 10.0
    usual_weight: ClassVar[float] = 1.0

    @property
    def suspect_loss(self) -> float:
        """A held-out row with a higher one is probably mislabelled: its label got a tenth of an even share."""
        return float(np.log(10 * self.outputs))

    def __init__(self, names: Sequence[str]) -> None:
        self.labels, self.names, self.outputs = Labels(names), names, len(names)

    def settings(self) -> dict[str, Any]:
        """What it is built with beside the labels."""
        return {}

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
        """[rows]"""

    @abstractmethod
    def expected(self, scores: Floats) -> Floats:
        """The targets that the scores stand for."""

    @abstractmethod
    def link(self, targets: Floats) -> Floats:
        """The inverse of `expected`."""

    def nearest(self, targets: Floats) -> Floats:
        """What an SVM or a ridge regression is to give for them."""
        return targets

    def rarity(self, targets: Floats) -> Floats:
        """[rows, outputs] factors that would make a rare label count for as much as a common one."""
        return np.ones_like(targets)

    def outcomes(self, scores: Floats, targets: Floats) -> Outcomes:
        losses = self.losses(torch.from_numpy(scores), torch.from_numpy(targets))
        return self._outcomes(self.expected(scores), targets) | {"losses": losses.double().numpy()}

    @abstractmethod
    def _outcomes(self, expected: Floats, targets: Floats) -> Outcomes: ...

    @abstractmethod
    def metrics(self, outcomes: Outcomes, threshold: float | None = None) -> Metrics: ...

    @abstractmethod
    def predictions(self, scores: Floats) -> list[Prediction]: ...


class OneLabel(Target):
    """A softmax, under cross-entropy."""

    kind, column = "class", "label"

    def _read(self, column: pa.ChunkedArray) -> Floats:
        return np.eye(self.outputs, dtype=np.float32)[self.labels.ids(column)]

    def losses(self, scores: Tensor, targets: Tensor) -> Tensor:
        return cross_entropy(scores, targets, reduction="none")

    def expected(self, scores: Floats) -> Floats:
        return torch.from_numpy(scores).softmax(dim=1).numpy()

    def link(self, targets: Floats) -> Floats:
        return (logs := np.log(targets + _NEARLY_ZERO)) - logs.mean(axis=-1, keepdims=True)

    def nearest(self, targets: Floats) -> Floats:
        return 2 * np.eye(self.outputs, dtype=np.float32)[targets.argmax(axis=1)] - 1

    def rarity(self, targets: Floats) -> Floats:
        counts = np.bincount(labels := targets.argmax(axis=1))
        factors = len(labels) / np.count_nonzero(counts) / counts[labels]
        return np.broadcast_to(factors[:, None].astype(np.float32), targets.shape)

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

    def predictions(self, scores: Floats) -> list[Prediction]:
        return self.labels.verdicts(torch.from_numpy(scores))


class SeveralLabels(Target):
    """A sigmoid for each label, under binary cross-entropy. A label is given if its probability reaches `threshold`."""

    kind, column = "labels", "labels"
    threshold = 0.5

    def _read(self, column: pa.ChunkedArray) -> Floats:
        (names, offsets), targets = flattened(column), np.zeros((len(column), self.outputs), np.float32)
        targets[np.repeat(np.arange(len(column)), np.diff(offsets)), self.labels.ids(names)] = 1
        return targets

    def losses(self, scores: Tensor, targets: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(scores, targets, reduction="none").sum(dim=1)

    def expected(self, scores: Floats) -> Floats:
        return torch.from_numpy(scores).sigmoid().numpy()

    def link(self, targets: Floats) -> Floats:
        return np.log((targets + _NEARLY_ZERO) / (1 - targets + _NEARLY_ZERO))

    def nearest(self, targets: Floats) -> Floats:
        return np.where(targets >= 0.5, np.float32(1), np.float32(-1))

    def rarity(self, targets: Floats) -> Floats:
        counts = (given := targets >= 0.5).sum(axis=0).clip(1)
        return np.where(given, counts.mean() / counts, 1).astype(np.float32)

    def _outcomes(self, expected: Floats, targets: Floats) -> Outcomes:
        return {"gold_sets": targets >= 0.5, "chosen_sets": expected >= self.threshold}

    def metrics(self, outcomes: Outcomes, threshold: float | None = None) -> Metrics:
        gold, chosen = outcomes["gold_sets"], outcomes["chosen_sets"]
        right, either = (gold & chosen).sum(axis=0), gold.sum(axis=0) + chosen.sum(axis=0)
        return {
            "micro_f1": float(2 * right.sum() / either.sum()) if either.any() else 1.0,
            "macro_f1": float(np.mean(2 * right[either > 0] / either[either > 0])) if either.any() else 1.0,
            "exact_accuracy": float((gold == chosen).all(axis=1).mean()),
            "loss": float(outcomes["losses"].mean()),
            "count": len(gold),
        }

    def predictions(self, scores: Floats) -> list[Prediction]:
        found = [dict(zip(self.labels.names, row, strict=True)) for row in self.expected(scores).tolist()]
        return [decided({"labels": [], "probabilities": own}, self.threshold) for own in found]


class Number(Target):
    """Squared error, in standard deviations of the training values."""

    kind, column, hinge = "number", "score", False
    sharpness, usual_weight, suspect_loss = 2.0, 0.25, 4.0

    def __init__(self, names: Sequence[str] = (), mean: float = 0.0, deviation: float = 1.0) -> None:
        self.names, self.outputs, self.mean, self.deviation = names, 1, mean, deviation

    def settings(self) -> dict[str, Any]:
        return {"mean": self.mean, "deviation": self.deviation}

    def _read(self, column: pa.ChunkedArray) -> Floats:
        return ((column.to_numpy()[:, None] - self.mean) / self.deviation).astype(np.float32)

    def _values(self, targets: Floats) -> np.ndarray:
        return targets[:, 0].astype(np.float64) * self.deviation + self.mean

    def losses(self, scores: Tensor, targets: Tensor) -> Tensor:
        return (scores - targets).square().sum(dim=1)

    def expected(self, scores: Floats) -> Floats:
        return scores

    def link(self, targets: Floats) -> Floats:
        return targets

    def _outcomes(self, expected: Floats, targets: Floats) -> Outcomes:
        return {"gold_value": self._values(targets), "chosen_value": self._values(expected)}

    def metrics(self, outcomes: Outcomes, threshold: float | None = None) -> Metrics:
        gold, chosen = outcomes["gold_value"], outcomes["chosen_value"]
        square = float(np.mean((gold - chosen) ** 2))
        metrics = {"rmse": square**0.5, "mae": float(np.abs(gold - chosen).mean())}
        if np.ptp(gold) and np.ptp(chosen):
            metrics |= {"r2": 1 - square / float(gold.var())} | correlations(gold, chosen)
        return metrics | {"count": len(gold)}

    def predictions(self, scores: Floats) -> list[Prediction]:
        return [{"score": value} for value in self._values(scores).tolist()]


TARGETS: dict[str, type[Target]] = {own.kind: own for own in (OneLabel, SeveralLabels, Number)}
