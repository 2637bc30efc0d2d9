"""A bucket's matrices and targets, as a file that training reads a batch of rows at a time."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch
from scipy.sparse import csr_array

from semcomp.linear.layers import Floats, Layer, Matrices, Matrix
from semcomp.linear.members import TrainingSet
from semcomp.models.backbone import Backbone
from semcomp.models.compiled_path import CompiledPath, compiles
from semcomp.models.encoder import Encoded
from semcomp.sentences import Sentences, flattened
from semcomp.tasks.classification.targets import Target
from semcomp.tasks.distillation.teacher import teacher_matrix
from semcomp.tasks.head.sharded.buckets import HELD, is_labelled

_TARGETS, _COLUMNS = "targets", " columns"


class _Compiled(Backbone):
    """Gives vectors alone, from the int16 kernels, in a third of the time."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__(backbone.words, backbone.encoder, backbone.parser)
        self.kernels = CompiledPath()(backbone)

    def _in_one_pass(self, sentences: Sentences) -> Encoded:
        if self.kernels is None:
            return super()._in_one_pass(sentences)
        words = self.kernels.words.of_words(sentences.words)
        return Encoded(torch.from_numpy(self.kernels.encoder(words, sentences.tokens, sentences.offsets).copy()))


def fastest(backbone: Backbone) -> Backbone:
    return _Compiled(backbone).eval() if compiles(backbone) else backbone


@dataclass(frozen=True)
class Targets:
    """Of shard rows. Those with no label take the answer of the `teacher`, a layer over their column of that name."""

    target: Target
    teacher: Layer | None = None

    def __call__(self, rows: pa.Table) -> TrainingSet:
        targets, known = np.zeros((len(rows), self.target.outputs), np.float32), is_labelled(self.target, rows)
        targets[known] = self.target.read(self.target.labelled(rows))
        if self.teacher and not known.all():
            targets[~known] = self.target.objective.expected(self.teacher(teacher_matrix(rows)[~known]))
        return TrainingSet(self.target.objective, np.arange(len(rows)), targets)


def _columns_of(name: str, matrix: Matrix, kind: type = np.float16) -> Iterable[tuple[str, pa.Array]]:
    if isinstance(matrix, np.ndarray):
        starts, values = np.arange(len(matrix) + 1, dtype=np.int32) * matrix.shape[1], matrix.ravel()
    else:
        starts, values = matrix.indptr.astype(np.int32), matrix.data
        yield name + _COLUMNS, pa.ListArray.from_arrays(starts, matrix.indices.astype(np.int32))
    yield name, pa.ListArray.from_arrays(starts, values.astype(kind))


def _matrix(rows: pa.Table, name: str, width: int) -> Matrix:
    values, starts = flattened(rows[name])
    values = torch.from_numpy(values.to_numpy().copy()).float().numpy()
    if name + _COLUMNS not in rows.schema.names:
        return values.reshape(len(rows), width)
    return csr_array(
        (values, flattened(rows[name + _COLUMNS])[0].to_numpy(), starts.astype(np.int32)), (len(rows), width)
    )


def stored(matrices: Matrices, train: TrainingSet, held: pa.ChunkedArray) -> pa.Table:
    """The matrices are kept in float16. A bucket is a random sample, so its own class weights serve."""
    columns = dict(column for name, matrix in matrices.items() for column in _columns_of(name, matrix))
    columns |= _columns_of(_TARGETS, csr_array(train.targets), np.float32)
    return pa.table(columns | {"importance": train.class_weights.max(axis=1), HELD: held})


class Features(NamedTuple):
    matrices: Matrices
    targets: Floats
    importance: Floats
    held: np.ndarray


class Layout(NamedTuple):
    """The columns of each matrix, and of the targets."""

    widths: dict[str, int]
    outputs: int

    def read(self, rows: pa.Table, mask: np.ndarray | None = None) -> Features:
        if mask is not None:
            names = (*self.widths, _TARGETS, "importance", HELD)
            rows = rows.select([name for name in rows.schema.names if name.removesuffix(_COLUMNS) in names]).filter(
                mask
            )
        matrices = {name: _matrix(rows, name, width) for name, width in self.widths.items()}
        targets = csr_array(_matrix(rows, _TARGETS, self.outputs)).toarray()
        return Features(matrices, targets, rows["importance"].to_numpy().copy(), rows[HELD].to_numpy())
