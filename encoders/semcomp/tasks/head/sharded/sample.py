"""What is settled on a sample of a large table: the n-grams, the teacher's head, and where the members start."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from semcomp.linear.ensemble import LinearEnsemble, summed
from semcomp.linear.folds import Fold, folds_of
from semcomp.linear.layers import Floats, Layer
from semcomp.linear.stacking import Stack
from semcomp.models.backbone import Backbone
from semcomp.sentences import cut_by_tokens, row_lengths
from semcomp.tasks.classification.targets import Target
from semcomp.tasks.distillation.teacher import teacher_matrix
from semcomp.tasks.head.inputs import vectors_of
from semcomp.tasks.head.sharded.buckets import HELD
from semcomp.tasks.head.sharded.descent import DenseStart
from semcomp.tasks.head.sharded.features import Targets, fastest
from semcomp.text.hashing.overlap import hashes_of

_ROWS, _TOKENS = 10_000, 400_000


def _first(rows: pa.Table) -> pa.Table:
    rows = rows.take(np.random.default_rng(0).permutation(len(rows))[:_ROWS])
    return rows[next(cut_by_tokens(row_lengths(rows), _TOKENS), slice(0))]


def stack_of(target: Target, scores: dict[str, Floats], held: Floats, train: Floats, balance: bool) -> Stack:
    """From the members' `scores` for rows whose targets are `held`. `train` has a sample of the others' targets."""
    ensemble = LinearEnsemble(target.objective, {}, np.concatenate([train, held]), balance)
    fold = Fold(np.arange(len(train)), len(train) + np.arange(len(held)))
    return ensemble.stack(list(scores.values()), [fold], list(scores))


def teacher_head(target: Target, examples: pa.Table, balance: bool) -> Layer:
    """A layer over the teacher's vectors, calibrated by cross-validation."""
    _, rows, targets = Targets(target)(examples)
    ensemble = LinearEnsemble(target.objective, {"vectors": teacher_matrix(examples)}, targets, balance)
    folds = folds_of(rows, hashes_of(examples["text"].to_pylist()), targets, 3)
    stack = ensemble.stack(list(ensemble.held_out(ensemble.names, folds).values()), folds)
    weights, bias = summed(ensemble.members(ensemble.names, rows), stack)
    return Layer(weights["vectors"], bias)


@dataclass(frozen=True)
class Sample:
    """`rows` are random, and `examples` has some rows of every label, however rare."""

    rows: pa.Table
    examples: pa.Table
    targets: Targets

    @cached_property
    def train(self) -> pa.Table:
        """Few enough to encode here."""
        return pa.concat_tables([self.examples, _first(self.rows.filter(~self.rows[HELD].to_numpy()))])

    @cached_property
    def held(self) -> pa.Table:
        return _first(self.rows.filter(self.rows[HELD]))

    def vectors(self, backbone: Backbone) -> Floats:
        return vectors_of(fastest(backbone), self.train)

    def held_out_loss(self, backbone: Backbone, vectors: Floats) -> float:
        """Of a layer over the backbone's vectors, which for `train` are given."""
        layer = DenseStart.fit("vectors", vectors, train := self.targets(self.train)).layer
        scores = {"vectors": layer(vectors_of(fastest(backbone), self.held))}
        return stack_of(self.targets.target, scores, self.targets(self.held).targets, train.targets, False).loss
