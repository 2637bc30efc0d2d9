"""Keyword search."""

import logging
from collections.abc import Iterable, Sequence

import bm25s
import numpy as np
from numpy.typing import NDArray
from Stemmer import Stemmer

from semcomp.text.normalizer import normalizer

# The library sets its own level to DEBUG, which would reach the handlers of any program that has set up logging.
logging.getLogger("bm25s").setLevel(logging.WARNING)


class BM25:
    """Lucene's formula with k1 = 1.5 and b = 0.75, over Snowball's English stems without stop words."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.stemmer, self.index = Stemmer("english"), bm25s.BM25()
        terms = self._terms(texts, ids=True)
        self.count, self.known = len(terms.ids), set(terms.vocab) - {""}
        if self.known:
            self.index.index(terms, show_progress=False)

    def _terms(self, texts: Iterable[str], ids: bool) -> bm25s.tokenization.Tokenized:
        plain = map(normalizer(()), texts)
        return bm25s.tokenize(plain, stopwords="en", stemmer=self.stemmer, return_ids=ids, show_progress=False)

    def scores(self, queries: Sequence[str]) -> NDArray[np.float32]:
        """[queries, documents]; 0 for a document that has none of a query's terms."""
        scores = np.zeros((len(queries), self.count), np.float32)
        for row, terms in enumerate(self._terms(queries, ids=False)):
            if known := [term for term in terms if term in self.known]:
                scores[row] = self.index.get_scores(known)
        return scores
