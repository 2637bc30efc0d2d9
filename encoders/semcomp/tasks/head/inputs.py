"""What the head is given: its settings, none of which needs setting, and what it reads of a text."""

from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch
from pydantic import Field
from torch.nn.functional import normalize

from semcomp.linear.layers import Floats
from semcomp.models.backbone import Backbone
from semcomp.sentences import Sentences, cut_by_tokens, row_batches, row_lengths
from semcomp.tasks.distillation.pieces import DistillsPieces
from semcomp.text.tokens import ONE_PASS

_DOCUMENT_BATCH = 100_000


class LinearHeadConfig(DistillsPieces):
    ngrams: bool = Field(True, description="Read word and character n-grams beside the vectors.")
    fine_tune: bool | None = Field(None, description="By default, with a teacher or if the held-out loss falls.")
    balance: bool = Field(False, description="Decide as if every label were as common as every other.")
    threshold: float | None = Field(None, ge=0, le=1, description="The least probability at which a label is given.")
    in_memory: bool | None = Field(None, description="Hold the rows in one process. By default, unless they are many.")
    tuning_tokens: int = Field(3_000_000, ge=1, description="Of a table that is not in memory, the most to tune on.")
    names: bool = Field(True, description="Learn from the labels' names and descriptions too, where the rows agree.")
    to_label: int = Field(100, ge=0, le=5000, description="How many of the rows with no label to choose for labelling.")


class Embedded(NamedTuple):
    rows: pa.Table
    vectors: Floats


@torch.no_grad()
def unit_vectors(backbone: Backbone, sentences: Sentences) -> Floats:
    return normalize(backbone(sentences).vectors.float()).cpu().numpy()


def vectors_of(backbone: Backbone, rows: pa.Table) -> Floats:
    """Rows of like length go together, so that little is padding. The backbone cuts documents into batches itself."""
    order, none = np.argsort(row_lengths(rows), kind="stable"), np.empty((0, backbone.encoder.size), np.float32)
    lengths = row_lengths(rows := rows.take(order))
    short = int((lengths <= ONE_PASS).sum()) if backbone.needs_windows(lengths[-1:]) else len(rows)
    documents = (rows[short:][run] for run in cut_by_tokens(lengths[short:], _DOCUMENT_BATCH))
    parts = [unit_vectors(backbone, Sentences.from_rows(some)) for some in chain(row_batches(rows[:short]), documents)]
    return np.concatenate([none, *parts])[np.argsort(order)]


def can_learn(backbone: Backbone) -> bool:
    return any(weight.requires_grad for weight in backbone.parameters())
