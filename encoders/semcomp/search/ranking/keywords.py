"""How well the terms of each candidate match a query's."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

K1, B = 1.2, 0.75
"""BM25's, as the engine has them."""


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
