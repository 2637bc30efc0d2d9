"""Held-out rows, and the weights that their scores give each member (Wolpert 1992).

The weights minimise the loss of the sum, so they calibrate its probabilities as a temperature would.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize

from semcomp.errors import UserError
from semcomp.serialization.overlap import Hashes
from semcomp.structure.trees import Indices
from semcomp.tasks.head.solver import Floats
from semcomp.tasks.head.targets import Target

PULL = 0.5
"""Toward the usual weights, in nats for each squared unit. It decides where there are few rows, or no mistakes."""
MOST_SCORES = 2_000_000
"""Of a member, rows times outputs. The weights are fitted to an even sample of any more."""


class Fold(NamedTuple):
    train: Indices
    held: Indices


class HeldOut(NamedTuple):
    """Scores for some rows, each from members that had not learned from it."""

    rows: Indices
    scores: Floats


def folds_of(rows: Indices, hashes: Hashes, targets: Floats, count: int) -> list[Fold]:
    """Each label is spread evenly, and copies of a text stay together. `hashes` and `targets` are those of `rows`."""
    _, firsts, texts = np.unique(hashes, return_index=True, return_inverse=True)
    own = targets[firsts]
    order = np.argsort(own.argmax(axis=1) if own.shape[1] > 1 else own[:, 0], kind="stable")
    places = (np.argsort(order) % count)[texts]
    if len(firsts) < 2:
        raise UserError("The labelled rows all have one text; give examples of two or more.")
    return [Fold(rows[places != place], rows[places == place]) for place in range(min(count, len(firsts)))]


class Stack(NamedTuple):
    """scores = Σ_m weights_m scores_m + bias, with the mean `loss` that this had on the held-out rows."""

    weights: Floats
    bias: Floats
    loss: float

    def __call__(self, scores: Sequence[Floats]) -> Floats:
        return np.tensordot(self.weights, np.stack(scores), 1) + self.bias


def stacked(
    target: Target,
    scores: Sequence[Floats],
    targets: Floats,
    learned: Floats,
    balance: bool,
    fair: Floats | float = 1.0,
) -> Stack:
    """`scores` and `targets` are of held-out rows, and `learned` are the targets of all the rows.

    No weight is negative. The bias is a constant plus a multiple of each label's log frequency. With `balance`, rare
    labels count for as much as common ones. A row that is not `fair` counts for nothing.
    """
    importance = fair * (target.rarity(targets).max(axis=1) if balance else np.ones(len(targets), np.float32))
    frequencies = target.link((learned.sum(axis=0) + 0.5 * target.hinge) / (len(learned) + 1))
    offsets = torch.from_numpy(np.stack([np.ones_like(frequencies), frequencies - frequencies.mean()])).double()
    sample = slice(None, None, -(-targets.size // MOST_SCORES))
    members = torch.from_numpy(np.stack([own[sample] for own in scores])).double()
    wanted, counted = (torch.from_numpy(own[sample]).double() for own in (targets, importance))
    usual = np.array([target.usual_weight] * len(scores) + [0, 0])

    @torch.inference_mode(False)
    @torch.enable_grad()
    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = torch.tensor(point, requires_grad=True)
        total = torch.tensordot(weights[:-2], members, 1) + weights[-2:] @ offsets
        loss = target.losses(total, wanted) @ counted + PULL * (weights - torch.from_numpy(usual)).square().sum()
        return loss.item() / len(wanted), torch.autograd.grad(loss, weights)[0].numpy() / len(wanted)

    best = minimize(objective, usual, jac=True, bounds=[(0, None)] * len(scores) + [(None, None)] * 2)
    return Stack(best.x[:-2].astype(np.float32), (best.x[-2:] @ offsets.numpy()).astype(np.float32), float(best.fun))
