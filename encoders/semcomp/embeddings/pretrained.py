"""Pretrained word vectors in GloVe's or word2vec's text format."""

import logging
from collections.abc import Container, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from semcomp.embeddings.vector_cache import scan
from semcomp.embeddings.vector_file import VectorBlock
from semcomp.errors import UserError

Vectors = dict[str, NDArray[np.float32]]

log = logging.getLogger(__name__)


def read_vectors(path: Path, wanted: Container[str] | None, extra: int, lowercase: bool) -> Vectors:
    """The vectors of the `wanted` words, and of the first `extra` others: these files list the commonest first.

    With `lowercase`, a word takes its lower-case entry if the file has one, and otherwise its first in any case.
    """
    vectors, warnings = scan(path, partial(_chosen, path, wanted, extra, lowercase))
    for warning in warnings:
        log.warning(f"{path} {warning}")
    if not any(wanted is None or word in wanted for word in vectors):
        raise UserError(f"{path} has no vector for any word of the corpus; pass --vectors a file for its language.")
    return vectors


def _chosen(
    path: Path, wanted: Container[str] | None, extra: int, lowercase: bool, blocks: Iterator[VectorBlock]
) -> tuple[Vectors, list[str]]:
    vectors: Vectors = {}
    exact: set[str] = set()
    warnings: list[str] = []
    for block in blocks:
        warnings += block.warnings
        for row, token in enumerate(block.tokens):
            word = token.lower() if lowercase else token
            if word in vectors:
                if word in exact or token != word:
                    continue
            elif wanted is None or word not in wanted:
                if extra == 0:
                    continue
                extra -= 1
            vectors[word] = block.vector(row)
            if not np.isfinite(vectors[word]).all():
                raise UserError(f"{path}, line {block.lines[row]}, has a value that is not a finite number; mend it.")
            if token == word:
                exact.add(word)
    return vectors, warnings


def projected(vectors: Vectors, size: int) -> Vectors:
    """PCA: centred, and projected onto the first `size` principal components."""
    table = np.stack(list(vectors.values()), dtype=np.float64)
    table -= table.mean(axis=0)
    directions = np.linalg.eigh(table.T @ table)[1][:, ::-1][:, :size]
    return dict(zip(vectors, (table @ directions).astype(np.float32), strict=True))


def standardised(vectors: Vectors) -> Vectors:
    """Centred, and each scaled to a root mean square of 1/4, which tanh passes nearly unchanged."""
    table = np.stack(list(vectors.values()))
    table -= table.mean(axis=0)
    table /= 4 * np.sqrt(np.square(table).mean(axis=1, keepdims=True)).clip(1e-12)
    return dict(zip(vectors, table, strict=True))
