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
    """A query's distinct terms, each with its weight there and its IDF."""

    tokens: list[str]
    weights: NDArray[np.float64]
    idf: NDArray[np.float64]


def inverse_frequency(frequencies: NDArray[np.integer], passages: int) -> NDArray[np.float64]:
    return np.log1p((np.maximum(passages - frequencies, 0) + 0.5) / (frequencies + 0.5))


def bm25(keywords: Keywords, terms: pa.ChunkedArray, mean_length: float) -> NDArray[np.float64]:
    lists = pc.split_pattern(terms.combine_chunks(), " ")
    found = pc.index_in(lists.values, pa.array(keywords.tokens, pa.string())).fill_null(-1).to_numpy()
    lengths = np.diff(lists.offsets.to_numpy())
    counts = np.zeros((len(terms), len(keywords.tokens)))
    np.add.at(counts, (np.repeat(np.arange(len(terms)), lengths)[found >= 0], found[found >= 0]), 1)
    return counts / (counts + K1 * (1 - B + B * lengths[:, None] / mean_length)) @ (keywords.weights * keywords.idf)
