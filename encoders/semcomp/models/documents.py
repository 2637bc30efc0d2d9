"""A document's vector, from those of windows of it. The cost is linear in its length, whatever the encoder."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from semcomp.engine.transfer import to_device
from semcomp.models.encoder import Encoded
from semcomp.sentences import Sentences, cut_by_tokens
from semcomp.structure.trees import Indices, offsets_of
from semcomp.text.edges import edge, stretches
from semcomp.text.tokens import ONE_PASS

WINDOW = 128
BEGINNING, ENDING = 0.5, 0.7
"""Their weights, beside 1 for the mean."""

Encode = Callable[[Sentences], Encoded]


def _in_batches(encode: Encode, texts: Sentences, starts: Indices, stops: Indices) -> list[Encoded]:
    return [encode(stretches(texts, starts[run], stops[run])) for run in cut_by_tokens(stops - starts)]


def _edge_direction(encode: Encode, documents: Sentences, last: bool) -> Tensor:
    batches = (_in_batches(encode, part, part.offsets[:-1], part.offsets[1:]) for part in edge(documents, last))
    sentence, nearest, whole = (normalize(torch.cat([one.vectors for one in some]).float()) for some in batches)
    return normalize(2 * sentence + nearest + whole)


def by_windows(encode: Encode, texts: Sentences) -> Encoded:
    """v = |m| u(u(m) + `BEGINNING` u(b) + `ENDING` u(e)), where u(x) = x / |x|.

    m is the mean of the windows' vectors, in which one line would drown, and b and e are the vectors of the text's
    edges. A text of up to `ONE_PASS` tokens is one window, and keeps that window's vector.
    """
    lengths = texts.lengths
    counts = np.where(lengths > ONE_PASS, -(-lengths // WINDOW), 1)
    owners, firsts = np.repeat(np.arange(len(lengths)), counts), offsets_of(counts)
    starts = texts.offsets[owners] + (np.arange(len(owners)) - firsts[owners]) * lengths[owners] // counts[owners]
    parts = _in_batches(encode, texts, starts, np.append(starts[1:], texts.offsets[-1]))
    windows = torch.cat([part.vectors for part in parts]).float()
    sums = windows.new_zeros(len(lengths), windows.shape[1]).index_add(0, to_device(owners, windows), windows)
    means, long = sums / to_device(counts, sums)[:, None], np.flatnonzero(counts > 1)

    documents, rows = stretches(texts, texts.offsets[long], texts.offsets[long + 1]), to_device(long, means)
    beginnings, endings = (_edge_direction(encode, documents, last) for last in (False, True))
    directions = normalize(normalize(means[rows]) + BEGINNING * beginnings + ENDING * endings)
    vectors = means.index_copy(0, rows, means[rows].norm(dim=1, keepdim=True) * directions)
    states = [part.tokens for part in parts if part.tokens is not None]
    return Encoded(vectors, tokens=torch.cat(states) if states else None)
