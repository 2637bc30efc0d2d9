"""Which passage of a document is shown, when keywords were searched over whole documents."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from semcomp.features.terms import Terms
from semcomp.search.fusion import fused

_WORD = re.compile(r"[A-Za-z0-9_]+(?:[-.:/]+[A-Za-z0-9_]+)*(?![^\W\u0e00-\uffff])|[^\W_]+")
_IDENTIFIER = re.compile(r"[\d_]|[a-z][A-Z]|[A-Z]{2}|[.:/]")


def _has(word: str, texts: Sequence[str]) -> NDArray[np.bool_]:
    whole = re.compile(rf"{re.escape(word)}(?<![A-Za-z0-9_].{{{len(word)}}})(?![A-Za-z0-9_])")
    return np.array([bool(whole.search(text)) for text in texts])


def best_passage(query: str, passages: Sequence[str], cosines: NDArray[np.float32], terms: Terms) -> int:
    """Of those that have the most of the query's identifiers, the best by cosine and by its rarer words together.

    A query of one word is taken for an identifier. A passage with no vector has a cosine of −inf.
    """
    if len(passages) == 1:
        return 0
    words = [word for word in dict.fromkeys(_WORD.findall(query)) if terms(word)]
    lowered = [passage.lower() for passage in passages]
    identifiers, keywords = np.zeros(len(passages)), np.zeros(len(passages), np.float32)
    for word in words:
        has = _has(word.lower(), lowered)
        keywords[has] += np.log(len(passages) / max(has.sum(), 1))
        if len(words) == 1 or _IDENTIFIER.search(word):
            identifiers += has + _has(word, passages) / 2
    scores = fused(cosines[None].astype(np.float32), keywords[None])[0]
    return int(np.lexsort((-scores, -identifiers))[0])
