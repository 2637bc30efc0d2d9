"""A teacher's embeddings, of the shards' texts and of its own vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from semcomp.component import DerivedColumn
from semcomp.engine import has_bfloat16
from semcomp.errors import UserError
from semcomp.inference.embedder import Embedder, EmbedderSource, Side, for_side, vectors_or_zeros, whole_vectors
from semcomp.sentences import flattened
from semcomp.text.tokenizers.basic import BASIC, INSIDE

MOST_PIECES = 100_000
"""Only this many are taken from the start of the teacher's vocabulary."""


def teacher_vectors(teacher: Embedder, texts: Sequence[str], whole: bool = False) -> np.ndarray:
    """The teacher's matmuls are in bfloat16 where the processor has it."""
    with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16(torch.device("cpu"))):
        vectors = (whole_vectors if whole else vectors_or_zeros)(teacher, texts)
    if not np.isfinite(vectors).all():
        raise UserError("The teacher gives NaN or infinite vectors; choose another with --set teacher=NAME.")
    return vectors


def teacher_column(vectors: np.ndarray) -> pa.Array:
    """In float16."""
    offsets = np.arange(len(vectors) + 1, dtype=np.int32) * vectors.shape[1]
    return pa.ListArray.from_arrays(offsets, vectors.astype(np.float16).ravel())


def _embeddings(teacher: Embedder, texts: Sequence[str], whole: bool = False) -> pa.Array:
    """Unit vectors."""
    vectors = teacher_vectors(teacher, texts, whole)
    return teacher_column(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12))


def teacher_matrix(rows: pa.Table) -> np.ndarray:
    """[rows, the teacher's size] from the column `teacher`."""
    return flattened(rows["teacher"])[0].to_numpy().reshape(len(rows), -1).astype(np.float32)


@dataclass
class TeacherEmbeddings(DerivedColumn):
    """The teacher's vector for each row's text, read as `side`; zeros if it has more than `longest` tokens.

    A text over the teacher's limit is cut, or with `whole` is read in passages.
    """

    name = "teacher"
    uses_gpu = True
    reference: EmbedderSource
    longest: int | None = None
    side: Side | None = None
    whole: bool = False

    @cached_property
    def teacher(self) -> Embedder:
        (teacher := self.reference.open(self.device)).require("vectors")
        return for_side(teacher, self.side)

    def identity(self) -> Any:
        options = [option for option in (self.longest, self.side, self.whole or None) if option is not None]
        return [self.reference.digest(), *options] if options else self.reference.digest()

    def compute(self, rows: pa.Table) -> pa.Array:
        read = rows.filter(pc.list_value_length(pc.field("tokens")) <= self.longest) if self.longest else rows
        distinct = read["text"].unique()
        vectors = _embeddings(self.teacher, distinct.to_pylist(), self.whole)
        zeros = pa.array([np.zeros(self.teacher.size, np.float16)], vectors.type)
        return pa.concat_arrays([vectors, zeros]).take(pc.index_in(rows["text"], distinct).fill_null(len(distinct)))


def piece_embeddings(transformer: Any) -> pa.Table:
    """A transformer's vocabulary as lower-case word pieces, each with its vector as a text by itself.

    A piece comes after the teacher's prefix as a sentence does, so that their vectors share one space.
    """
    pieces: dict[str, str] = {}
    for text, starts_word in transformer.vocabulary()[:MOST_PIECES]:
        if len(words := BASIC(text)[0]) == 1 and (starts_word or words[0].isalnum()):
            pieces.setdefault(words[0] if starts_word else INSIDE + words[0], words[0])
    return pa.table({"piece": list(pieces), "teacher": _embeddings(transformer, list(pieces.values()))})
