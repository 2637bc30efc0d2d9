"""A document's beginning and ending, which tend to name its subject and to give its verdict."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex

from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices, offsets_of, ranges
from semcomp.text.segmentation import CLOSERS

EDGE = 64
"""The most tokens of a beginning or an ending."""
_SHORTEST_SENTENCE, _NO_SENTENCE = 4, 8
_ENDS_IN_A_STOP = regex.compile(rf"""\p{{Sentence_Terminal}}["'{CLOSERS}]*$""")


class Edge(NamedTuple):
    """The tokens in each text's first or last `sentence`, in its `nearest` few, and in its `whole` edge."""

    sentence: Sentences
    nearest: Sentences
    whole: Sentences


def stretches(sentences: Sentences, starts: Indices, stops: Indices) -> Sentences:
    """The tokens between those places in the batch, as sentences of their own."""
    places = ranges(starts, stops)
    used, tokens = np.unique(sentences.tokens[places], return_inverse=True)
    words = [sentences.words[word] for word in used.tolist()]
    states = None if sentences.states is None else sentences.states[places]
    return Sentences(words, tokens, offsets_of(stops - starts), states=states)


@lru_cache(1 << 14)
def _is_stop(token: str) -> bool:
    return _ENDS_IN_A_STOP.search(token) is not None


def edge(texts: Sentences, last: bool) -> Edge:
    """Their endings, or else their beginnings. Where an edge has no full stop, a few tokens stand for its sentence."""

    def outermost(of: Sentences, counts: Indices | int) -> Sentences:
        starts, stops, sizes = of.offsets[:-1], of.offsets[1:], np.minimum(of.lengths, counts)
        return stretches(of, stops - sizes, stops) if last else stretches(of, starts, starts + sizes)

    whole = outermost(texts, EDGE)
    stops = np.flatnonzero(np.array(list(map(_is_stop, whole.words)), bool)[whole.tokens])
    owners, sizes = whole.owners[stops], np.where(texts.lengths > EDGE, EDGE + 1, texts.lengths)
    reach = whole.offsets[owners + 1] - stops - 1 if last else stops + 1 - whole.offsets[owners]
    np.minimum.at(sizes, owners[reach >= _SHORTEST_SENTENCE], reach[reach >= _SHORTEST_SENTENCE])
    return Edge(outermost(whole, np.where(sizes > EDGE, _NO_SENTENCE, sizes)), outermost(whole, EDGE // 4), whole)
