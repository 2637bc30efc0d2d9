"""A document's vector, from those of windows of it. The cost is linear in its length, whatever the encoder."""

from collections.abc import Callable

import numpy as np
import torch

from semcomp.engine.transfer import to_device
from semcomp.models.encoder import Encoded
from semcomp.sentences import Sentences, cut_by_tokens
from semcomp.structure.trees import Indices, offsets_of, ranges
from semcomp.text.tokens import ONE_PASS

WINDOW = 128


def stretches(sentences: Sentences, starts: Indices, stops: Indices) -> Sentences:
    """The tokens between those places in the batch, as sentences of their own."""
    places = ranges(starts, stops)
    used, tokens = np.unique(sentences.tokens[places], return_inverse=True)
    states = None if sentences.states is None else sentences.states[places]
    return Sentences(
        [sentences.words[word] for word in used.tolist()], tokens, offsets_of(stops - starts), states=states
    )


def by_windows(encode: Callable[[Sentences], Encoded], sentences: Sentences) -> Encoded:
    """A text of up to `ONE_PASS` tokens is one window."""
    lengths = sentences.lengths
    counts = np.where(lengths > ONE_PASS, -(-lengths // WINDOW), 1)
    owners, firsts = np.repeat(np.arange(len(lengths)), counts), offsets_of(counts)
    starts = sentences.offsets[owners] + (np.arange(len(owners)) - firsts[owners]) * lengths[owners] // counts[owners]
    stops = np.append(starts[1:], sentences.offsets[-1])
    parts = [encode(stretches(sentences, starts[run], stops[run])) for run in cut_by_tokens(stops - starts)]
    windows = torch.cat([part.vectors for part in parts])
    shares = to_device(((stops - starts) / lengths[owners]).astype(np.float32), windows)[:, None]
    vectors = windows.new_zeros(len(lengths), windows.shape[1])
    vectors = vectors.index_add(0, to_device(owners, windows), (shares * windows).to(windows.dtype))
    states = [part.tokens for part in parts if part.tokens is not None]
    return Encoded(vectors, tokens=torch.cat(states) if states else None)
