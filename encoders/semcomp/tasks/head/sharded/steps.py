"""The work on one bucket, which any machine may do, and do again. A file that is there is whole, and is kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from safetensors.numpy import load, save

from semcomp.io.atomic import atomic_write
from semcomp.io.paths import AnyPath
from semcomp.io.shards import read_shard, write_arrow
from semcomp.linear.layers import Floats, JointLayer
from semcomp.tasks.classification.targets import Target
from semcomp.tasks.head.fine_tuning import training_rows
from semcomp.tasks.head.sharded.buckets import DEV_ROW, HELD, Bucket, is_labelled
from semcomp.tasks.head.sharded.features import Layout, Targets
from semcomp.tasks.task import Outcomes


def write_whole(rows: pa.Table, path: AnyPath) -> int:
    with atomic_write(path) as draft:
        write_arrow(rows, draft)
    return len(rows)


def write_for_tuning(targets: Targets, part: tuple[Bucket, AnyPath]) -> int:
    """The bucket's rows that are not held out, as `CentroidHead` reads them. It gives their number."""
    rows = (rows := part[0].read()).filter(~rows[HELD].to_numpy())
    return write_whole(training_rows(rows, targets(rows)), part[1]) if len(rows) else 0


def write_layer(layer: JointLayer, path: AnyPath) -> None:
    with atomic_write(path) as draft:
        draft.write_bytes(save({"bias": layer.bias, **{k: np.ascontiguousarray(v) for k, v in layer.weights.items()}}))


def _read_layer(path: AnyPath) -> JointLayer:
    bias = (weights := load(path.read_bytes())).pop("bias")
    return JointLayer(weights, bias)


class Doubtful(NamedTuple):
    """Labelled rows, with their scores and targets."""

    rows: pa.Table
    scores: Floats
    targets: Floats


class Judged(NamedTuple):
    """The places in dev of a bucket's dev rows, and each layer's outcomes for them."""

    places: np.ndarray
    outcomes: list[Outcomes]
    doubtful: Doubtful


@dataclass(frozen=True)
class Judge:
    """Scores a bucket by each of the `layers`. By the first, it keeps the `most` rows with the highest losses."""

    layout: Layout
    layers: Sequence[tuple[Target, AnyPath]]
    most: int

    def __call__(self, part: tuple[Bucket, AnyPath]) -> Judged:
        target, rows = self.layers[0][0], part[0].read()
        matrices, targets, _, _ = self.layout.read(read_shard(part[1]))
        scores = [_read_layer(path)(matrices) for _, path in self.layers]
        dev, first = (places := rows[DEV_ROW].to_numpy()) >= 0, scores[0]
        losses = np.where(is_labelled(target, rows), target.objective.losses(first, targets), -1)
        worst = (order := np.argsort(-losses, kind="stable")[: self.most])[losses[order] >= target.suspect_loss]
        shown = rows.select([name for name in rows.schema.names if name not in ("tokens", "teacher")])
        outcomes = [
            kind.outcomes(found[dev], targets[dev]) if dev.any() else {}
            for (kind, _), found in zip(self.layers, scores, strict=True)
        ]
        return Judged(places[dev], outcomes, Doubtful(shown.take(worst), first[worst], targets[worst]))
