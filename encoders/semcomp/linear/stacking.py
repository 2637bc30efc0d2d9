"""The weights that held-out scores give each member of an ensemble (Wolpert 1992).

The weights minimise the loss of the sum, so they calibrate its probabilities as a temperature would.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from semcomp.linear.layers import Floats
from semcomp.linear.objectives import Objective

L2_PENALTY = 0.5
"""On the weights' distance from their prior. It decides where there are few rows, or no mistakes."""
MOST_SCORES = 2_000_000
"""Of a member, rows times outputs. The weights are fitted to an even sample of any more."""


class Stack(NamedTuple):
    """scores = Σ_m weights_m scores_m + bias, with the mean `loss` that this had on the held-out rows."""

    weights: Floats
    bias: Floats
    loss: float

    def __call__(self, scores: Sequence[Floats]) -> Floats:
        return np.einsum("m,mro->ro", self.weights, np.stack(scores)) + self.bias


def stacked(
    objective: Objective,
    scores: Sequence[Floats],
    targets: Floats,
    all_targets: Floats,
    importance: Floats,
    trusted: Sequence[bool] | None = None,
) -> Stack:
    """`scores`, `targets` and each row's `importance` are of held-out rows. A member not `trusted` has a prior of 0.

    No weight is negative. The bias is a constant plus a multiple of each label's log frequency in `all_targets`.
    """
    frequencies = objective.link((all_targets.sum(axis=0) + 0.5 * objective.hinge) / (len(all_targets) + 1))
    offsets = np.stack([np.ones_like(frequencies), frequencies - frequencies.mean()]).astype(np.float64)
    sample = slice(None, None, -(-targets.size // MOST_SCORES))
    members = np.stack([member[sample] for member in scores]).astype(np.float64)
    targets, importance = targets[sample], importance[sample]
    prior = objective.prior_weight * np.array([*(trusted or [True] * len(scores)), False, False])

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        total = np.einsum("m,mro->ro", weights[:-2], members) + weights[-2:] @ offsets
        loss = (objective.losses(total, targets) * importance).sum() + L2_PENALTY * np.square(weights - prior).sum()
        by_score = objective.gradients(total, targets) * importance[:, None]
        gradient = np.append(np.einsum("mro,ro->m", members, by_score), offsets @ by_score.sum(axis=0))
        return loss / len(targets), (gradient + 2 * L2_PENALTY * (weights - prior)) / len(targets)

    best = minimize(loss_and_gradient, prior, jac=True, bounds=[(0, None)] * len(scores) + [(None, None)] * 2)
    return Stack(best.x[:-2].astype(np.float32), (best.x[-2:] @ offsets).astype(np.float32), float(best.fun))
