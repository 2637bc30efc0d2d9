"""Fine-tuning the backbone under a layer that starts at each label's centroid: the task, and its training settings."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from semcomp.engine.transfer import to_device
from semcomp.linear.centroids import centroid_layer
from semcomp.linear.layers import Floats, Layer
from semcomp.linear.members import TrainingSet
from semcomp.models.backbone import Backbone
from semcomp.sentences import STATES, Sentences, flattened
from semcomp.structure.trees import offsets_of
from semcomp.tasks.classification.targets import Target
from semcomp.tasks.gradient import GradientTask
from semcomp.tasks.task import Loss, Metrics, Outcomes

FULL_BATCH, ENCODER_RATE = 128, 2e-3
HEAD_RATE, WORD_RATE = 6e-3, 0.04
"""At the full batch, and less in proportion at a smaller. The words' is a share of their root mean square."""
WORD_DROPOUT = 0.2


def training_settings(backbone: Backbone, rows: int, epochs: int) -> dict[str, Any]:
    batch_size = int(np.clip(rows // 64, FULL_BATCH // 4, FULL_BATCH))
    tables = [part.weight.detach() for part in backbone.modules() if isinstance(part, nn.Embedding)]
    spread, share = float(tables[0].square().mean().sqrt()) if tables else 1, batch_size / FULL_BATCH
    return {
        "batch_size": batch_size,
        "group_by_length": True,
        "epochs": epochs,
        "schedule": "linear",
        "schedule_words": False,
        "learning_rate": HEAD_RATE * share,
        "encoder_learning_rate": ENCODER_RATE,
        "word_learning_rate": WORD_RATE * spread * share,
        "word_epsilon": 1e-14,
    }


def training_rows(rows: pa.Table, train: TrainingSet) -> pa.Table:
    """The sentences of the training set, each with its `target` and its `importance`."""
    targets = pa.ListArray.from_arrays(np.arange(len(train.rows) + 1) * train.targets.shape[1], train.targets.ravel())
    sentences = rows.select([name for name in ("tokens", "left", "right", STATES) if name in rows.schema.names])
    importance = pa.array(train.class_weights.max(axis=1))
    return sentences.take(train.rows).append_column("target", targets).append_column("importance", importance)


def _with_word_dropout(sentences: Sentences) -> Sentences:
    """A text that would lose every word keeps them all, as does one with a tree."""
    if sentences.forest is not None:
        return sentences
    kept, owners = torch.rand(len(sentences.tokens)).numpy() >= WORD_DROPOUT, sentences.owners
    kept |= (np.bincount(owners, kept) == 0)[owners]
    states = None if sentences.states is None else sentences.states[kept]
    offsets = offsets_of(np.bincount(owners[kept]))
    return replace(sentences, tokens=sentences.tokens[kept], offsets=offsets, states=states)


class WeightedBatch(NamedTuple):
    sentences: Sentences
    targets: Floats
    importance: Floats


class CentroidHead(GradientTask):
    """scores = s ((v / |v| − m) W + b), where m is the mean of the first `vectors` and s the objective's sharpness."""

    mean: Tensor

    def __init__(self, target: Target, vectors: Floats, targets: Floats) -> None:
        super().__init__()
        self.target, self.sharpness = target, target.objective.sharpness
        start = centroid_layer(vectors, target.objective, targets)
        self.weight, self.bias = (nn.Parameter(torch.from_numpy(part / self.sharpness)) for part in start)
        self.register_buffer("mean", torch.from_numpy(vectors.mean(axis=0)))

    def layer(self) -> Layer:
        """The same scores, from vectors of length 1."""
        weight, bias = self.weight, self.bias - self.mean @ self.weight
        return Layer((self.sharpness * weight).detach().numpy(), (self.sharpness * bias).detach().numpy())

    def read(self, rows: pa.Table) -> WeightedBatch:
        targets = flattened(rows["target"])[0].to_numpy().copy().reshape(len(rows), -1)
        return WeightedBatch(Sentences.from_rows(rows), targets, rows["importance"].to_numpy().copy())

    def _scores(self, backbone: Backbone, sentences: Sentences) -> Tensor:
        vectors = normalize(backbone(sentences).vectors.float())
        return self.sharpness * ((vectors - self.mean) @ self.weight + self.bias).float()

    def loss(self, backbone: Backbone, batch: WeightedBatch) -> Loss:
        scores = self._scores(backbone, _with_word_dropout(batch.sentences))
        losses = self.target.losses(scores, to_device(batch.targets, scores)) * to_device(batch.importance, scores)
        backbone.attribute(losses)
        return Loss(losses.sum(), len(losses))

    def outcomes(self, backbone: Backbone, batch: WeightedBatch) -> Outcomes:
        return self.target.outcomes(self._scores(backbone, batch.sentences).cpu().numpy(), batch.targets)

    def metrics(self, outcomes: Outcomes) -> Metrics:
        return self.target.metrics(outcomes)
