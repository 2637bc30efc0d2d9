"""Keyword search."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

import bm25s
import numpy as np
from numpy.typing import NDArray

from semcomp.features.languages import Shares, languages_of
from semcomp.features.terms import Terms

# The library sets its own level to DEBUG, which would reach the handlers of any program that has set up logging.
logging.getLogger("bm25s").setLevel(logging.WARNING)

_LONGEST_KEPT, _MOST_KEPT = 30, 1 << 20


class _ChunkIds(dict[str, tuple[int, ...]]):
    """The ids of each chunk's terms. Most chunks come many times, and are read once."""

    def __init__(self, terms: Terms) -> None:
        self.terms, self.vocabulary = terms, dict[str, int]()

    def __missing__(self, chunk: str) -> tuple[int, ...]:
        known = self.vocabulary
        ids = tuple([known.setdefault(term, len(known)) for term, _ in self.terms.of_chunk(chunk)])
        if len(chunk) <= _LONGEST_KEPT and len(self) < _MOST_KEPT:
            self[chunk] = ids
        return ids


class BM25:
    """Lucene's formula with k1 = 1.5 and b = 0.75, over `Terms`. With no `languages`, they are found from the texts."""

    def __init__(self, texts: Iterable[str], languages: Shares | None = None) -> None:
        self.languages = languages_of(texts := list(texts)) if languages is None else languages
        self.terms, self.index = Terms(self.languages), bm25s.BM25()
        of_chunk = _ChunkIds(self.terms)
        ids = [list(chain.from_iterable(map(of_chunk.__getitem__, self.terms.chunks(text)))) for text in texts]
        self.count, self.vocabulary = len(ids), of_chunk.vocabulary
        if self.vocabulary:
            self.index.index((ids, self.vocabulary), create_empty_token=False, show_progress=False)

    def scores(self, queries: Sequence[str]) -> NDArray[np.float32]:
        """[queries, documents]; 0 for a document that has none of a query's terms."""
        scores = np.zeros((len(queries), self.count), np.float32)
        for row, query in enumerate(queries):
            by_weight = defaultdict(list)
            for term, weight in self.terms(query):
                if term in self.vocabulary:
                    by_weight[weight].append(self.vocabulary[term])
            for weight, ids in by_weight.items():
                scores[row] += weight * self.index.get_scores(ids)
        return scores
