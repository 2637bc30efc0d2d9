"""Where a document's windows lie, and the NumPy form of `models.documents.by_windows`, which has the equation."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from semcomp.inference.embedder import unit_length
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices, offsets_of
from semcomp.text.edges import edge
from semcomp.text.tokens import ONE_PASS

WINDOW = 128
BEGINNING, ENDING = 0.5, 0.7
"""Their weights, beside 1 for the mean."""

Texts = Sequence[Sequence[str]]


class Windows(NamedTuple):
    """counts: [texts] of their windows
    starts, stops: among the batch's tokens, of each window; and then, as [2, 3, long texts], of each part of each edge
    """

    counts: Indices
    starts: Indices
    stops: Indices

    @classmethod
    def of(cls, texts: Sentences) -> Self:
        lengths = texts.lengths
        counts = np.where(lengths > ONE_PASS, -(-lengths // WINDOW), 1)
        owners, firsts = np.repeat(np.arange(len(texts)), counts), offsets_of(counts)
        cuts = texts.offsets[owners] + (np.arange(len(owners)) - firsts[owners]) * lengths[owners] // counts[owners]
        outer = np.stack([edge(texts, last) for last in (False, True)], axis=1)[..., counts > 1]
        return cls(counts, np.append(cuts, outer[0]), np.concatenate([cuts[1:], texts.offsets[-1:], outer[1].ravel()]))


def by_windows(encode: Callable[[Texts], NDArray[np.float32]], texts: Texts) -> NDArray[np.float32]:
    (counts, starts, stops), tokens = Windows.of(Sentences.of(texts)), list(chain.from_iterable(texts))
    found = encode([tokens[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)])
    windows, edges = np.split(found, [counts.sum()])
    means, long = np.add.reduceat(windows, offsets_of(counts)[:-1]) / counts[:, None].astype(np.float32), counts > 1
    sentence, nearest, whole = unit_length(edges).reshape(2, 3, -1, found.shape[1]).swapaxes(0, 1)
    beginnings, endings = unit_length(2 * sentence + nearest + whole)
    directions = unit_length(unit_length(means[long]) + BEGINNING * beginnings + ENDING * endings)
    means[long] = np.linalg.norm(means[long], axis=1, keepdims=True) * directions
    return means.astype(np.float32, copy=False)
