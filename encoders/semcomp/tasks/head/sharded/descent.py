"""The head's members as a task of the training loop, which learn side by side from stored features."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from semcomp.engine.transfer import to_device
from semcomp.linear.centroids import near_centroids
from semcomp.linear.layers import Floats, Layer, Matrix
from semcomp.linear.members import TrainingSet
from semcomp.models.backbone import Backbone
from semcomp.structure.trees import Indices
from semcomp.tasks.classification.targets import Target
from semcomp.tasks.gradient import GradientTask
from semcomp.tasks.head.sharded.features import Features, Layout
from semcomp.tasks.task import Loss, Metrics, Outcomes

SPARSE_RATE, SPARSE_DAMPING = 1.0, 10.0
"""AdaGrad's rate and first sum of squares, for gradients that are summed over a batch's rows and over the outputs."""
NUMBER_SHARE, DENSE_RATE = 0.5, 1e-3
LEAST_EPOCHS, MOST_EPOCHS, ONE_EPOCH_ROWS, MOST_TOKENS = 2, 8, 900_000, 150_000_000
"""The epochs fall with the square root of the rows. Past the least, they read so many tokens at most."""
_BATCH_TOKENS, _LEAST_DEVIATION = 50_000, 1e-3


def descent_settings(target: Target, rows: int, tokens: int) -> dict[str, Any]:
    batch_size = int(np.clip(min(rows // 500, _BATCH_TOKENS * rows // tokens), 16, 1024))
    share = 1 if target.objective.hinge else NUMBER_SHARE
    return {
        "batch_size": batch_size,
        "epochs": int(np.clip(min((ONE_EPOCH_ROWS / rows) ** 0.5, MOST_TOKENS / tokens), LEAST_EPOCHS, MOST_EPOCHS)),
        "schedule": "linear",
        "freeze": ["words", "encoder"],
        "learning_rate": DENSE_RATE * share * min(batch_size / 256, 1) ** 0.5,
        # The optimiser takes means over the rows and the outputs.
        "word_learning_rate": SPARSE_RATE * share / target.outputs**0.5,
        "word_epsilon": SPARSE_DAMPING / target.outputs / batch_size**2,
    }


class SparseStart(NamedTuple):
    """An SVM or ridge regression on the first columns of the matrix that it `reads`, each times its scale."""

    reads: str
    scales: Floats
    bias: Floats


class DenseStart(NamedTuple):
    """A `layer` from a sample of the matrix that it `reads`, to be corrected on those columns standardised."""

    reads: str
    layer: Layer
    mean: Floats
    scales: Floats

    @classmethod
    def fit(cls, reads: str, vectors: Floats, train: TrainingSet) -> "DenseStart":
        layer = near_centroids(vectors, train.objective, train.targets, train.class_weights.max(axis=1))
        return cls(reads, layer, vectors.mean(axis=0), 1 / vectors.std(axis=0).clip(_LEAST_DEVIATION))


class _SciPyProduct(torch.autograd.Function):
    """On a CPU, PyTorch sorts a sparse matrix's entries to find this gradient, which takes ten times as long."""

    @staticmethod
    def forward(context: Any, weight: Tensor, x: csr_array) -> Tensor:
        context.x = x
        return torch.from_numpy(x @ weight.detach().numpy())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return torch.from_numpy(context.x.T @ gradient.numpy()), None


def sparse_product(x: csr_array, weight: Tensor) -> Tensor:
    """On any device."""
    columns, starts, values = (to_device(np.array(part), weight) for part in (x.indices, x.indptr[:-1], x.data))
    return embedding_bag(columns, weight, starts, mode="sum", per_sample_weights=values)


class _Sparse(nn.Module):
    def __init__(self, start: SparseStart) -> None:
        super().__init__()
        self.start, bias = start, torch.from_numpy(np.tile(start.bias, 2))
        self.table = nn.Embedding.from_pretrained(torch.zeros(len(start.scales), len(bias)), freeze=False, sparse=True)
        self.bias = nn.Parameter(bias)

    def read(self, x: csr_array) -> tuple[Indices, csr_array]:
        """The columns that the batch has, and the batch over those alone. So a step costs only their weights."""
        x = x[:, :width] if (width := len(self.start.scales)) < x.shape[1] else x
        places = np.zeros(width, np.int32)
        places[x.indices] = 1
        columns = np.flatnonzero(places)
        places[columns] = np.arange(len(columns))
        return columns, csr_array((x.data, places[x.indices], x.indptr), (x.shape[0], len(columns)))

    def forward(self, batch: tuple[Indices, csr_array]) -> Tensor:
        columns, x = batch
        weight = self.table(to_device(columns, self.bias)) * to_device(self.start.scales[columns, None], self.bias)
        return (_SciPyProduct.apply(weight, x) if weight.is_cpu else sparse_product(x, weight)) + self.bias

    def layer(self, outputs: slice, width: int) -> Layer:
        weight = self.table.weight.detach().numpy()[:, outputs] * self.start.scales[:, None]
        return Layer(np.pad(weight, [(0, width - len(weight)), (0, 0)]), self.bias.detach().numpy()[outputs])


class _Dense(nn.Module):
    def __init__(self, start: DenseStart) -> None:
        super().__init__()
        self.start, (weight, bias) = start, start.layer
        self.weight = nn.Parameter(torch.from_numpy(np.tile(weight / start.scales[:, None], 2)))
        self.bias = nn.Parameter(torch.from_numpy(np.tile(bias + start.mean @ weight, 2)))

    def read(self, x: Floats) -> Floats:
        return (x - self.start.mean) * self.start.scales

    def forward(self, x: Floats) -> Tensor:
        return to_device(x, self.weight) @ self.weight + self.bias

    def layer(self, outputs: slice, width: int) -> Layer:
        weight = self.weight.detach().numpy()[:, outputs] * self.start.scales[:, None]
        return Layer(weight, self.bias.detach().numpy()[outputs] - self.start.mean @ weight)


class _Batch(NamedTuple):
    inputs: list[Any]
    features: Features


class Members(GradientTask):
    """Each member has a loss of its own: the squared hinge over a sparse matrix, and the target's over a dense one.

    Each also has two sets of outputs. The first never learns from held-out rows, so it can be stacked and scored on
    them. The second learns from every row, and is kept. So one pass over the features does for both.
    """

    def __init__(self, target: Target, layout: Layout, starts: Mapping[str, SparseStart | DenseStart]) -> None:
        super().__init__()
        self.target, self.layout, self.starts = target, layout, starts
        self.members = nn.ModuleList(_Dense(s) if isinstance(s, DenseStart) else _Sparse(s) for s in starts.values())

    def layers(self, every_row: bool) -> dict[str, tuple[str, Layer]]:
        """Each member's, after the name of the matrix that it reads."""
        outputs = slice(self.target.outputs, None) if every_row else slice(self.target.outputs)
        members: Any = self.members
        return {
            name: (start.reads, member.layer(outputs, self.layout.widths[start.reads]))
            for (name, start), member in zip(self.starts.items(), members, strict=True)
        }

    def read(self, rows: pa.Table) -> _Batch:
        features = self.layout.read(rows)
        members: Any = self.members
        inputs: list[Matrix] = [member.read(features.matrices[member.start.reads]) for member in members]
        return _Batch(inputs, features._replace(matrices={}))

    def _losses(self, member: nn.Module, scores: Tensor, features: Features) -> Tensor:
        """[rows] weighted by class."""
        objective, importance = self.target.objective, to_device(features.importance, scores)
        if isinstance(member, _Dense):
            return importance * self.target.losses(scores, to_device(features.targets, scores))
        errors = (goals := to_device(objective.hardened(features.targets), scores)) - scores
        errors = (errors * goals).relu() if objective.hinge else errors
        # Among several labels, a rare one makes its row count for more as an example of the row's own labels alone.
        costs = importance[:, None] if self.target.kind != "labels" else torch.where(goals > 0, importance[:, None], 1)
        return (costs * errors.square()).sum(dim=1) / 2

    def loss(self, backbone: Backbone, batch: _Batch) -> Loss:
        totals = []
        for member, x in zip(self.members, batch.inputs, strict=True):
            with torch.autocast(next(member.parameters()).device.type, enabled=False):
                trial, kept = (self._losses(member, half, batch.features) for half in member(x).chunk(2, dim=1))
            totals.append((trial * to_device(~batch.features.held, trial) + kept).sum())
        return Loss(torch.stack(totals).sum(), len(batch.features.held))

    def outcomes(self, backbone: Backbone, batch: _Batch) -> Outcomes:
        """Of the members' mean, from the outputs that are held out."""
        scores = torch.stack([member(x) for member, x in zip(self.members, batch.inputs, strict=True)]).mean(dim=0)
        return self.target.outcomes(scores[:, : self.target.outputs].cpu().numpy(), batch.features.targets)

    def metrics(self, outcomes: Outcomes) -> Metrics:
        return self.target.metrics(outcomes)
