"""In a folder of embeddings, whose keywords are of whole documents: the document and passage that have a code."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from semcomp.features.bm25 import BM25
from semcomp.features.terms import Terms
from semcomp.search.fusion import Scores, fused

_WORD = re.compile(r"[A-Za-z0-9_]+(?:[-.:/]+[A-Za-z0-9_]+)*(?![^\W\u0e00-\uffff])|[^\W_]+")
_IDENTIFIER = re.compile(r"[\d_]|[a-z][A-Z]|[A-Z]{2}|[.:/]")
_CODE = re.compile(r"(?=\w{5})\w*?(?:[^\W_]_+[^\W_]|[a-z][A-Z]|[A-Za-z]\d)", re.ASCII)
FEW_DOCUMENTS = 3


def with_codes_first(scores: Scores, queries: Sequence[str], keywords: BM25) -> Scores:
    """The few documents that have a query's code are raised above the rest, which may have its parts more often."""
    for row, query in zip(scores, queries, strict=True):
        for word in dict.fromkeys(re.findall(r"\w+", query, re.ASCII)):
            if _CODE.match(word) and (terms := keywords.terms(word)) and terms[0][0] in keywords.vocabulary:
                has = keywords.index.get_scores([keywords.vocabulary[terms[0][0]]]) > 0
                if has.sum() <= FEW_DOCUMENTS and (finite := row[has & np.isfinite(row)]).size:
                    row[has] += max(row[~has].max(initial=-np.inf) - finite.min() + 0.01, 0)
    return scores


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
