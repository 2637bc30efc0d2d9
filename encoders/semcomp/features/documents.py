"""The n-grams by which one line of a long text counts. In the TF-IDF of the whole, it is outweighed by the rest."""

import numpy as np
from scipy.sparse import csr_array

from semcomp.features.tfidf import Counts, word_ngrams
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices
from semcomp.text.edges import edge, stretches

BEGINNING, ENDING, KEYWORDS = KINDS = "beginning", "ending", "keywords"
"""The word n-grams of a text's edges; and which it has anywhere, each counting the same at any length."""
LONG, LONG_SHARE = 256, 0.02
_OCCURRENCES = 16, 3, 1
"""What an n-gram counts as in each part of an `edge`."""


def are_documents(lengths: Indices) -> bool:
    """Whether a column, whose texts have so many tokens, has enough long ones to learn from."""
    return bool((lengths > LONG).mean() > LONG_SHARE)


def ngrams(texts: Sentences, kind: str) -> Counts:
    """Of an edge, the outermost count most."""
    if kind == KEYWORDS:
        return word_ngrams(texts)
    parts = [word_ngrams(stretches(texts, *bounds)) for bounds in zip(*edge(texts, kind == ENDING), strict=True)]
    keys, total = parts[-1].keys, csr_array(parts[-1].matrix.shape, dtype=np.float32)
    for (found, matrix), times in zip(parts, _OCCURRENCES, strict=True):
        columns = keys.searchsorted(found).astype(np.int32)[matrix.indices]
        total += csr_array((times * matrix.data, columns, matrix.indptr), total.shape)
    return Counts(keys, total)
