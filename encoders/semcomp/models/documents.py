"""A document's vector, from those of windows of it. The cost is linear in its length, whatever the encoder."""

from collections.abc import Callable

import numpy as np
import torch
from torch.nn.functional import normalize

from semcomp.engine.transfer import to_device
from semcomp.models.encoder import Encoded
from semcomp.sentences import Sentences, cut_by_tokens
from semcomp.structure.trees import offsets_of
from semcomp.text.edges import edge, stretches
from semcomp.text.tokens import ONE_PASS

WINDOW = 128
BEGINNING, ENDING = 0.5, 0.7
"""Their weights, beside 1 for the mean."""


def by_windows(encode: Callable[[Sentences], Encoded], texts: Sentences) -> Encoded:
    """v = |m| u(u(m) + `BEGINNING` u(b) + `ENDING` u(e)), where u(x) = x / |x|.

    m is the mean of the windows' vectors, in which one line would drown. b and e are sums over the parts of an `edge`,
    whose sentence counts twice. A text of up to `ONE_PASS` tokens is one window, and keeps that window's vector.
    """
    lengths = texts.lengths
    counts = np.where(lengths > ONE_PASS, -(-lengths // WINDOW), 1)
    owners, firsts, long = np.repeat(np.arange(len(texts)), counts), offsets_of(counts), np.flatnonzero(counts > 1)
    cuts = texts.offsets[owners] + (np.arange(len(owners)) - firsts[owners]) * lengths[owners] // counts[owners]
    outer = np.stack([edge(texts, last) for last in (False, True)], axis=1)[..., long]
    starts, stops = np.append(cuts, outer[0]), np.concatenate([cuts[1:], texts.offsets[-1:], outer[1].ravel()])
    parts = [encode(stretches(texts, starts[run], stops[run])) for run in cut_by_tokens(stops - starts)]

    windows, edges = torch.cat([part.vectors for part in parts]).float().split([len(owners), outer[0].size])
    sums = windows.new_zeros(len(texts), windows.shape[1]).index_add(0, to_device(owners, windows), windows)
    means, rows = sums / to_device(counts, sums)[:, None], to_device(long, sums)
    sentence, nearest, whole = normalize(edges).unflatten(0, outer[0].shape).unbind(1)
    beginnings, endings = normalize(2 * sentence + nearest + whole, dim=2)
    directions = normalize(normalize(means[rows]) + BEGINNING * beginnings + ENDING * endings)
    vectors = means.index_copy(0, rows, means[rows].norm(dim=1, keepdim=True) * directions)
    states = [part.tokens for part in parts if part.tokens is not None]
    return Encoded(vectors, tokens=torch.cat(states)[: len(texts.tokens)] if states else None)
