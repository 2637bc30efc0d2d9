"""Hashes of the sentences that a model was trained on, for measuring the overlap of a test set with them."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

FILE = "seen.npy"

Hashes = NDArray[np.uint64]

_IGNORED = re.compile(r"[\W_]+")


def _hash(text: str) -> bytes:
    letters = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    return hashlib.blake2b((letters or text).encode(errors="replace"), digest_size=8).digest()


def hashes_of(texts: Iterable[str]) -> Hashes:
    """Case, accents, spacing and punctuation are ignored, for corpora seldom tokenise a sentence alike."""
    return np.frombuffer(b"".join(map(_hash, texts)), "<u8")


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


def overlap(seen: Hashes | None, texts: Iterable[str]) -> tuple[int, int | None]:
    """The number of distinct texts, and how many of them are among the sorted `seen`, if that is known."""
    keys = hashes_of(set(texts))
    return len(keys), None if seen is None else int((seen.searchsorted(keys, "right") > seen.searchsorted(keys)).sum())
