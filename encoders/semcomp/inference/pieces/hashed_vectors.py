"""Vectors for words that a model does not know. Stored embeddings hold them, so they must never change."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

FIRST_VERSION = 2
"""Of the normaliser: a model with an earlier one gives all its unknown words one vector."""
_MEAN, _DEVIATION = 127.5, 73.9
"""Of a random byte."""


def hashed_vectors(words: Sequence[str], size: int, rms: float) -> NDArray[np.float32]:
    """[words, size], uniform around 0, from each word's SHAKE-256. Two words' vectors are nearly orthogonal."""
    digests = b"".join(hashlib.shake_256(word.encode(errors="surrogatepass")).digest(size) for word in words)
    vectors = np.frombuffer(digests, np.uint8).reshape(-1, size).astype(np.float32)
    vectors -= _MEAN
    vectors *= rms / _DEVIATION
    return vectors
