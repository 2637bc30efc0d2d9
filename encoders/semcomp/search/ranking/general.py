"""A general model's vectors, beside those of a model that knows one corpus. They only score candidates."""

import threading
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from semcomp.features.languages import Shares
from semcomp.inference.embedder import Embedder, unit_length, vectors_or_zeros
from semcomp.serialization.reference import find_model

GENERAL = "starter-embed-2"
ENGLISH = 0.9
"""The share of a corpus that makes it English, as that model is."""
_LOCK, _BATCH = threading.Lock(), 256


@cache
def _model() -> Embedder:
    return find_model(GENERAL).open()


def is_english(languages: Shares) -> bool:
    return languages.get("en", 0) >= ENGLISH or not languages


def is_adapted(model: Embedder) -> bool:
    words: Mapping[str, object] = getattr(getattr(model, "config", None), "words", {})
    return words.get("name") == "idf-wordpiece"


def _encoded(texts: Sequence[str]) -> NDArray[np.float32]:
    with _LOCK:
        return vectors_or_zeros(_model(), texts)


def general_vectors(model: Embedder, languages: Shares, texts: Sequence[str]) -> list[bytes | None]:
    """A byte for each number. Only an adapted model of English has any."""
    if not (texts and is_adapted(model) and is_english(languages)):
        return [None] * len(texts)
    vectors = np.concatenate([_encoded(texts[start : start + _BATCH]) for start in range(0, len(texts), _BATCH)])
    vectors *= 127 / np.abs(vectors).max(axis=1, keepdims=True).clip(1e-30)
    return [vector.tobytes() for vector in vectors.round().astype(np.int8)]


def read_general(column: pa.ChunkedArray) -> NDArray[np.float32]:
    """Of length 1."""
    stored = np.frombuffer(b"".join(column.to_pylist()), np.int8)
    return unit_length(stored.reshape(len(column), _model().size).astype(np.float32))


def general_cosines(query: str, column: pa.ChunkedArray) -> NDArray[np.float32]:
    return read_general(column) @ unit_length(_encoded([query]))[0]
