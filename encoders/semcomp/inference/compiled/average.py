"""`Average`. It has no products to quantize, so this is exact."""

import numpy as np

from semcomp.inference.compiled.words import Words
from semcomp.native.rows import Floats, add_row, kernel, row
from semcomp.structure.trees import Indices


@kernel
def _add_words(words: Floats, tokens: Indices, offsets: Indices, out: Floats) -> None:
    for sentence in range(len(out)):
        for token in range(offsets[sentence], offsets[sentence + 1]):
            add_row(row(words, tokens[token]), row(out, sentence), out.shape[1])


def compiled_average(words: Words, tokens: Indices, offsets: Indices) -> Floats:
    sums = np.zeros((len(offsets) - 1, words.vectors.shape[1]), np.float32)
    _add_words(words.vectors, tokens, offsets, sums)
    return sums / np.diff(offsets).astype(np.float32)[:, None]
