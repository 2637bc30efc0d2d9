"""The three losses that a linear model is fitted under. Scores and targets are [rows, outputs].

A target is a probability, or a standardised value. Each loss has its canonical link, so its gradient by the scores is
the expected target less the true one.
"""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from scipy.special import expit, log_softmax, softmax

from semcomp.linear.layers import Floats

_NEARLY_ZERO = 1e-4


class Objective(ABC):
    """hinge:        whether its outputs are labels, which an SVM fits under the hinge loss
    sharpness:    the factor from a cosine to a score
    prior_weight: of each member of an ensemble, before any evidence
    """

    hinge: ClassVar[bool] = True
    sharpness: ClassVar[float] = 10.0
    prior_weight: ClassVar[float] = 1.0

    @abstractmethod
    def losses(self, scores: Floats, targets: Floats) -> Floats:
        """[rows]"""

    def gradients(self, scores: Floats, targets: Floats) -> Floats:
        return self.expected(scores) - targets

    @abstractmethod
    def expected(self, scores: Floats) -> Floats:
        """The targets that the scores stand for."""

    @abstractmethod
    def link(self, targets: Floats) -> Floats:
        """The inverse of `expected`."""

    def hardened(self, targets: Floats) -> Floats:
        """What an SVM or a ridge regression is to give for them."""
        return targets

    def class_weights(self, targets: Floats) -> Floats:
        """[rows, outputs] balanced weights, under which a rare label counts for as much as a common one."""
        return np.ones_like(targets)


class CrossEntropy(Objective):
    def losses(self, scores: Floats, targets: Floats) -> Floats:
        return -(log_softmax(scores, axis=1) * targets).sum(axis=1)

    def expected(self, scores: Floats) -> Floats:
        return softmax(scores, axis=1)

    def link(self, targets: Floats) -> Floats:
        return (logs := np.log(targets + _NEARLY_ZERO)) - logs.mean(axis=-1, keepdims=True)

    def hardened(self, targets: Floats) -> Floats:
        return 2 * np.eye(targets.shape[1], dtype=np.float32)[targets.argmax(axis=1)] - 1

    def class_weights(self, targets: Floats) -> Floats:
        counts = np.bincount(labels := targets.argmax(axis=1))
        factors = len(labels) / np.count_nonzero(counts) / counts[labels]
        return np.broadcast_to(factors[:, None].astype(np.float32), targets.shape)


class BinaryCrossEntropy(Objective):
    def losses(self, scores: Floats, targets: Floats) -> Floats:
        return (np.logaddexp(0, scores) - scores * targets).sum(axis=1)

    def expected(self, scores: Floats) -> Floats:
        return expit(scores)

    def link(self, targets: Floats) -> Floats:
        return np.log((targets + _NEARLY_ZERO) / (1 - targets + _NEARLY_ZERO))

    def hardened(self, targets: Floats) -> Floats:
        return np.where(targets >= 0.5, np.float32(1), np.float32(-1))

    def class_weights(self, targets: Floats) -> Floats:
        counts = (given := targets >= 0.5).sum(axis=0).clip(1)
        return np.where(given, counts.mean() / counts, 1).astype(np.float32)


class SquaredError(Objective):
    hinge, sharpness, prior_weight = False, 2.0, 0.25

    def losses(self, scores: Floats, targets: Floats) -> Floats:
        return np.square(scores - targets).sum(axis=1)

    def gradients(self, scores: Floats, targets: Floats) -> Floats:
        return 2 * (scores - targets)

    def expected(self, scores: Floats) -> Floats:
        return scores

    def link(self, targets: Floats) -> Floats:
        return targets
