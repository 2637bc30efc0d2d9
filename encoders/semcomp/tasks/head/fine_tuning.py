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
from semcomp.text.edges import EDGE, stretches
from semcomp.text.tokens import ONE_PASS

FULL_BATCH, ENCODER_RATE = 128, 2e-3
HEAD_RATE, WORD_RATE = 6e-3, 0.04
"""At the full batch, and less in proportion at a smaller. The words' is a share of their root mean square."""
WORD_DROPOUT = 0.2
EXCERPTS = ONE_PASS // EDGE + 1
"""A step reads so many stretches of a document, which are just enough to be read as one."""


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


def excerpts(texts: Sentences) -> Sentences:
    """Of a document, its beginning, its ending and random stretches between them. So no row costs more than those."""
    long = texts.lengths > EXCERPTS * EDGE
    bounds = np.linspace(EDGE, texts.lengths[long] - EDGE, EXCERPTS - 1, axis=1).astype(np.int64)
    inner = bounds[:, :-1] + (torch.rand(len(bounds), EXCERPTS - 2).numpy() * (np.diff(bounds) - EDGE)).astype(np.int64)
    starts, sizes = np.zeros((2, len(texts), EXCERPTS), np.int64)
    starts[long, 1:], sizes[long] = np.column_stack([inner, bounds[:, -1]]), EDGE
    starts, sizes[~long, 0] = starts + texts.offsets[:-1, None], texts.lengths[~long]
    return replace(stretches(texts, starts.ravel(), (starts + sizes).ravel()), offsets=offsets_of(sizes.sum(axis=1)))


def _with_word_dropout(sentences: Sentences, windowed: bool) -> Sentences:
    """A text that would lose every word keeps them all, as does one with a tree, and one that is read in windows."""
    if sentences.forest is not None:
        return sentences
    kept, owners = torch.rand(len(sentences.tokens)).numpy() >= WORD_DROPOUT, sentences.owners
    kept |= ((np.bincount(owners, kept) == 0) | (windowed & (sentences.lengths > ONE_PASS)))[owners]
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
        windowed = backbone.needs_windows(batch.sentences.lengths)
        texts = excerpts(batch.sentences) if windowed else batch.sentences
        scores = self._scores(backbone, _with_word_dropout(texts, windowed))
        losses = self.target.losses(scores, to_device(batch.targets, scores)) * to_device(batch.importance, scores)
        backbone.attribute(losses)
        return Loss(losses.sum(), len(losses))

    def outcomes(self, backbone: Backbone, batch: WeightedBatch) -> Outcomes:
        return self.target.outcomes(self._scores(backbone, batch.sentences).cpu().numpy(), batch.targets)

    def metrics(self, outcomes: Outcomes) -> Metrics:
        return self.target.metrics(outcomes)
