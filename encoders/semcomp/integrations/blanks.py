"""Other libraries pass blank texts on, and have no place for a missing vector."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from semcomp.inference.embedder import Embedder


def vectors_or_zeros(model: Embedder, texts: Sequence[str]) -> NDArray[np.float32]:
    """`encode`, but a blank text gets zeros, and a long one is cut without a warning."""
    tokens = [model.tokenizer(text)[0] for text in texts]
    rows = [row for row, words in enumerate(tokens) if words]
    vectors = np.zeros((len(texts), model.size), np.float32)
    vectors[rows] = model.encode_tokens([tokens[row] for row in rows])
    return vectors
