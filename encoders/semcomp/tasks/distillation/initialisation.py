"""Student initialisation: PCA of the teacher's embeddings, and SIF-weighted word pieces."""

from itertools import islice

import numpy as np
import torch

from semcomp.component import Context
from semcomp.embeddings.wordpiece import WordPieces
from semcomp.inference.pieces.vocabulary import UNKNOWN
from semcomp.tasks.distillation.teacher import piece_embeddings, teacher_matrix

PCA_SHARDS, PCA_ROWS = 100, 500
"""The PCA is of so many rows of each of the first shards."""
SIF_COEFFICIENT = 1e-3
_NOISE = 0.2


def initialise_student(context: Context) -> np.ndarray:
    """Give word pieces a transformer's vectors for them, and return the teacher's principal components, as columns.

    A piece that is a share p of the text is scaled by a / (a + p) (SIF; Arora et al. 2017), so the mean of a sentence's
    pieces is a fair embedding from the start, and so is a piece that training never meets.
    """
    teacher, words = context.resources["teacher"], context.model.backbone.words
    samples = [np.concatenate([teacher_matrix(rows[:PCA_ROWS]) for rows in islice(context.train.tables(), PCA_SHARDS)])]
    pieces = None
    if teacher.is_baseline:
        pieces = context.cached(["pieces", teacher.digest()], lambda: piece_embeddings(teacher.open()))
        samples.append((alone := teacher_matrix(pieces)) - alone.mean(axis=0))
    components = np.linalg.eigh(sum(sample.T @ sample / len(sample) for sample in samples))[1][:, ::-1]
    if pieces is not None and isinstance(words, WordPieces):
        names, width = [UNKNOWN, *pieces["piece"].to_pylist()[: words.config.pieces]], words.size
        kept, counts = min(len(components), width), context.train.token_counts()
        rows = _NOISE * torch.randn(len(names), width)
        rows[1:, :kept] = torch.from_numpy(samples[1][: len(names) - 1] @ components[:, :kept]) * width**0.5
        words.take(names, rows)
        found, offsets = words.cut(list(counts))
        shares = np.bincount(found, np.repeat(list(counts.values()), np.diff(offsets)), len(names)) / counts.total()
        words.take(names, rows * torch.from_numpy(SIF_COEFFICIENT / (SIF_COEFFICIENT + shares)).float()[:, None])
    return components
