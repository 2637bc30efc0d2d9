"""A document's vector, from those of windows of it. The cost is linear in its length, whatever the encoder."""

from collections.abc import Callable

import numpy as np
import torch
from torch.nn.functional import normalize

from semcomp.engine.transfer import to_device
from semcomp.inference.compiled.windows import BEGINNING, ENDING, Windows
from semcomp.models.encoder import Encoded
from semcomp.sentences import Sentences, cut_by_tokens
from semcomp.text.edges import stretches


def by_windows(encode: Callable[[Sentences], Encoded], texts: Sentences) -> Encoded:
    """v = |m| u(u(m) + `BEGINNING` u(b) + `ENDING` u(e)), where u(x) = x / |x|.

    m is the mean of the windows' vectors, in which one line would drown. b and e are sums over the parts of an `edge`,
    whose sentence counts twice. A text of up to `ONE_PASS` tokens is one window, and keeps that window's vector.
    """
    counts, starts, stops = Windows.of(texts)
    owners, long = np.repeat(np.arange(len(texts)), counts), np.flatnonzero(counts > 1)
    parts = [encode(stretches(texts, starts[run], stops[run])) for run in cut_by_tokens(stops - starts)]

    windows, edges = torch.cat([part.vectors for part in parts]).float().split([len(owners), 6 * len(long)])
    sums = windows.new_zeros(len(texts), windows.shape[1]).index_add(0, to_device(owners, windows), windows)
    means, rows = sums / to_device(counts, sums)[:, None], to_device(long, sums)
    sentence, nearest, whole = normalize(edges).unflatten(0, (2, 3, len(long))).unbind(1)
    beginnings, endings = normalize(2 * sentence + nearest + whole, dim=2)
    directions = normalize(normalize(means[rows]) + BEGINNING * beginnings + ENDING * endings)
    vectors = means.index_copy(0, rows, means[rows].norm(dim=1, keepdim=True) * directions)
    states = [part.tokens for part in parts if part.tokens is not None]
    return Encoded(vectors, tokens=torch.cat(states)[: len(texts.tokens)] if states else None)
