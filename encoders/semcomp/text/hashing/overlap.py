"""Hashes of the sentences that a model was trained on, for measuring the overlap of a test set with them."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from semcomp.text.hashing.copies import Hashes as Hashes
from semcomp.text.hashing.copies import copy_key, key_hashes

if TYPE_CHECKING:
    import pyarrow as pa

FILE = "seen.npy"


def hashes_of(texts: Iterable[str]) -> Hashes:
    """A text's copies have its hash, for corpora seldom tokenise a sentence alike. Stored ones are of no marks."""
    return key_hashes(copy_key(text, marks=False) for text in texts)


def checksum(seen: Hashes) -> str:
    return hashlib.sha256(seen.tobytes()).hexdigest()[:20]


def union(*parts: Hashes) -> Hashes:
    """Sorted, and each once. NumPy's own is far slower."""
    every = np.sort(np.concatenate(parts))
    return np.delete(every, np.flatnonzero(every[1:] == every[:-1]))


def texts_of(tables: Iterable[pa.Table]) -> Iterator[str]:
    """Every sentence of some shard rows."""
    for table in tables:
        for name in table.schema.names:
            if name.endswith("text"):
                yield from table[name].to_pylist()


def _distinct(texts: Iterable[str]) -> Iterator[str]:
    """None of them is kept, for they may not fit in memory."""
    met = set[int]()
    for text in texts:
        if hash(text) not in met:
            met.add(hash(text))
            yield text


def overlap(seen: Hashes | None, texts: Iterable[str]) -> tuple[int, int | None]:
    """The number of distinct texts, and how many of them are among the sorted `seen`, if that is known."""
    keys = hashes_of(_distinct(texts))
    return len(keys), None if seen is None else int((seen.searchsorted(keys, "right") > seen.searchsorted(keys)).sum())
