"""How well the terms of each candidate match a query's."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from semcomp.features.terms import Terms, Weighted

K1, B = 1.2, 0.75
"""BM25's, as the engine has them."""
LEAD_TERMS = 16
"""Over so many terms, what one gains by coming early falls to 1/e of itself."""
_LENGTHS, _UNSEEN_PASSAGES = (0.5, 4), 100

Signals = dict[str, NDArray[np.floating]]
"""Figures by name, each with a value for every candidate."""

_JOINED = re.compile(r"(?<![A-Za-z0-9_])[A-Za-z0-9_]+(?:(?:[-./]|::?)[A-Za-z0-9_]+)+")
_CODE = re.compile(r"\d|[A-Za-z_]{2}(?:\.|::)[A-Za-z_]")
_LONGEST_CODE = 80


class IndexTerms(Terms):
    """A code such as `os.path.join`, `CVE-2021-44228` or `3.11.4` is a term too, for its parts may all be common."""

    def of_chunk(self, chunk: str) -> Weighted:
        joined = [] if chunk.isalnum() else _JOINED.findall(chunk)
        codes = [one.lower() for one in joined if len(one) <= _LONGEST_CODE and _CODE.search(one)]
        return [*super().of_chunk(chunk), *((code, 1.0) for code in codes)]


class Keywords(NamedTuple):
    """A query's distinct terms, each with its weight there and the number of passages that have it."""

    tokens: list[str]
    weights: NDArray[np.float64]
    frequencies: NDArray[np.int64]


def _idf(frequencies: NDArray[np.int64] | int, passages: int) -> NDArray[np.float64]:
    return np.log1p((np.maximum(passages - frequencies, 0) + 0.5) / (frequencies + 0.5))


def matches(keywords: Keywords, terms: pa.ChunkedArray, passages: int, mean_length: float) -> Signals:
    """Of each candidate, given its `terms`. With u the query's vector of weight × IDF, scaled to length 1:

    bm25:      Lucene's score, and `keywords` the same with u as the weights
    coverage:  the sum of u over the terms that it has, and `lead` the same with more for those that come early
    rare:      near 1 if it has a term that few passages have, and that is most of the query
    length:    the logarithm of its length over the mean
    covered:   the share of the query's weight × IDF that it has
    """
    lists = pc.split_pattern(terms.combine_chunks(), " ")
    found = pc.index_in(lists.flatten(), pa.array(keywords.tokens, pa.string())).fill_null(-1).to_numpy()
    lengths, starts, places = (
        pc.list_value_length(lists).to_numpy(),
        lists.offsets.to_numpy(),
        np.flatnonzero(found >= 0),
    )
    owners = starts.searchsorted(places, "right") - 1
    counts, early = np.zeros((2, len(terms), len(keywords.tokens)))
    np.add.at(counts, (owners, found[places]), 1)
    np.maximum.at(early, (owners, found[places]), np.exp((starts[owners] - places) / LEAD_TERMS))

    idf, passages = _idf(keywords.frequencies, passages), max(passages, 1)
    weights = keywords.weights * idf
    unit = weights / max(float(np.linalg.norm(weights)), 1e-9)
    saturated, has = counts / (counts + K1 * (1 - B + B * lengths[:, None] / mean_length)), counts > 0
    # In a small index a term that all passages have still tells what it is about.
    telling = keywords.weights * _idf(keywords.frequencies, passages + _UNSEEN_PASSAGES)
    return {
        "bm25": saturated @ weights,
        "keywords": saturated @ unit,
        "coverage": has @ unit,
        "lead": early @ unit,
        "rare": has @ (unit**4 * (idf / _idf(1, passages)).clip(max=1) ** 2),
        "length": np.log((lengths / mean_length).clip(*_LENGTHS)),
        "covered": has @ telling / max(telling.sum(), 1e-9),
    }
