"""Model selection on held-out rows: the members' weights and whether to fine-tune. Then the fit to all the rows."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from semcomp.linear.ensemble import LinearEnsemble, summed
from semcomp.linear.folds import Fold, HeldOut, held_rows
from semcomp.linear.layers import Floats, JointLayer, Layer, reads_vectors
from semcomp.linear.stacking import Stack
from semcomp.models.backbone import Backbone
from semcomp.sentences import row_lengths
from semcomp.structure.trees import Indices
from semcomp.tasks.classification.targets import Target
from semcomp.tasks.fitting import FineTune
from semcomp.tasks.head.fine_tuning import CentroidHead, training_rows, training_settings
from semcomp.tasks.head.inputs import vectors_of

MOST_EPOCHS, TUNING_TOKENS = 5, 400_000
"""The trial of fine-tuning, over all its folds, takes as many whole epochs as fit in so many, and at least one."""
LEAST_GAIN = 0.01
"""The share of the held-out loss that fine-tuning must save."""
TUNED = "fine_tuned"

log = logging.getLogger(__name__)


class Chosen(NamedTuple):
    """The members' names and their stack, with the `epochs` of fine-tuning, or 0."""

    names: list[str]
    stack: Stack
    held_out: HeldOut
    epochs: int
    record: dict[str, Any]


@dataclass(frozen=True)
class Selection:
    """The backbone, its `rows`, and the ensemble over its frozen vectors for them."""

    backbone: Backbone
    target: Target
    rows: pa.Table
    ensemble: LinearEnsemble
    fine_tune: FineTune

    def with_targets(self, targets: Floats) -> "Selection":
        return replace(self, ensemble=replace(self.ensemble, targets=targets))

    def _tuned(self, rows: Indices, epochs: int) -> tuple[Backbone, Layer]:
        train = self.ensemble.training_set(rows)
        head = CentroidHead(self.target, self.ensemble.matrices["vectors"][rows], train.targets)
        settings = training_settings(self.backbone, len(rows), epochs)
        return self.fine_tune(head, training_rows(self.rows, train), settings), head.layer()

    def _tuned_scores(self, fold: Fold, epochs: int) -> Floats:
        backbone, layer = self._tuned(fold.train, epochs)
        return layer(vectors_of(backbone, self.rows.take(fold.held)))

    def _stacked(self, scores: dict[str, Floats], folds: Sequence[Fold], epochs: int) -> Chosen:
        stack = self.ensemble.stack(list(scores.values()), folds, list(scores))
        return Chosen(list(scores), stack, HeldOut(held_rows(folds), stack(list(scores.values()))), epochs, {})

    def choose(self, folds: Sequence[Fold], tunes: bool | None) -> Chosen:
        """`tunes` is None to fine-tune only if that lowers the held-out loss."""
        scores = self.ensemble.held_out(self.ensemble.names, folds)
        chosen = self._stacked(scores, folds, 0)
        losses = {"frozen": chosen.stack.loss}
        if tunes is not False:
            tokens = sum(int(row_lengths(self.rows)[fold.train].sum()) for fold in folds)
            epochs = int(np.clip(TUNING_TOKENS // tokens, 1, MOST_EPOCHS))
            log.info(f"Frozen, the held-out loss is {chosen.stack.loss:.4f}. Fine-tuning; epochs: {epochs}.")
            scores = {name: scores[name] for name in scores if not reads_vectors(self.ensemble.by_name[name].reads)}
            scores[TUNED] = np.concatenate([self._tuned_scores(fold, epochs) for fold in folds])
            tuned = self._stacked(scores, folds, epochs)
            losses[TUNED] = tuned.stack.loss
            if tunes or tuned.stack.loss < (1 - LEAST_GAIN) * chosen.stack.loss:
                chosen = tuned
            log.info(f"Fine-tuned, it is {tuned.stack.loss:.4f}, so that is {'kept' if chosen.epochs else 'left'}.")
        weights = dict(zip(chosen.names, chosen.stack.weights.tolist(), strict=True))
        record = {"held_out_rows": len(held_rows(folds)), "folds": len(folds), "held_out_loss": losses}
        return chosen._replace(record=record | {"fine_tuning_epochs": chosen.epochs, "weights": weights})

    def refit(self, chosen: Chosen) -> JointLayer:
        """Fit what was chosen to all the rows. The backbone takes any fine-tuned weights."""
        weights, rows = dict(zip(chosen.names, chosen.stack.weights, strict=True)), np.arange(len(self.rows))
        names = [name for name in weights if name != TUNED and weights[name]]
        members = self.ensemble.members(names, rows)
        if chosen.epochs:
            tuned, layer = self._tuned(rows, chosen.epochs)
            self.backbone.load_state_dict(tuned.state_dict())
            names, members = [*names, TUNED], [*members, ("vectors", layer)]
        return summed(members, chosen.stack._replace(weights=np.array([weights[name] for name in names], np.float32)))
