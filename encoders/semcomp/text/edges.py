"""A document's beginning and ending, which tend to name its subject and to give its verdict."""

from functools import lru_cache

import numpy as np
import regex

from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices, offsets_of, ranges
from semcomp.text.segmentation import CLOSERS

EDGE = 64
"""The most tokens of a beginning or an ending."""
_SHORTEST_SENTENCE, _NO_SENTENCE = 4, 8
_ENDS_IN_A_STOP = regex.compile(rf"""\p{{Sentence_Terminal}}["'{CLOSERS}]*$""")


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


def edge(texts: Sentences, last: bool) -> tuple[Indices, Indices]:
    """[3, texts] the starts and stops of each text's last or first sentence, outermost few tokens, and whole edge.

    Where an edge has no full stop, a few tokens stand for its sentence.
    """

    def outermost(counts: Indices) -> tuple[Indices, Indices]:
        starts, stops, sizes = texts.offsets[:-1], texts.offsets[1:], np.minimum(texts.lengths, counts)
        starts = stops - sizes if last else np.broadcast_to(starts, sizes.shape)
        return starts, starts + sizes

    whole = stretches(texts, *outermost(most := np.full(len(texts), EDGE)))
    marks = np.flatnonzero(np.array(list(map(_is_stop, whole.words)), bool)[whole.tokens])
    owners, sizes = whole.owners[marks], texts.lengths
    reach = whole.offsets[owners + 1] - marks - 1 if last else marks + 1 - whole.offsets[owners]
    np.minimum.at(sizes, owners[reach >= _SHORTEST_SENTENCE], reach[reach >= _SHORTEST_SENTENCE])
    return outermost(np.stack([np.where(sizes > EDGE, _NO_SENTENCE, sizes), most // 4, most]))
