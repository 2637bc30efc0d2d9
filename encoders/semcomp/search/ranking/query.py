"""A query as an index reads it: with its typos mended, and each of its terms weighted."""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from bm25s.stopwords import STOPWORDS_EN_PLUS

from semcomp.features.terms import Weighted
from semcomp.search.ranking import typos
from semcomp.search.ranking.keywords import IndexTerms, Keywords
from semcomp.search.ranking.statistics import Statistics
from semcomp.search.stored.rows import as_token

if TYPE_CHECKING:
    from semcomp.search.stored.version import Version

FUNCTION_WORD = 0.3
"""The weight of a word such as "how" or "my", which is rare in documents and says little in a query."""
_NEW_PASSAGES = 50


class Query(NamedTuple):
    """`text` has each typo replaced by the word that `meant` gives."""

    text: str
    meant: dict[str, str]
    keywords: Keywords


class QueryReader:
    def __init__(self, version: Version, statistics: Statistics) -> None:
        self.version, self.statistics, self.languages = version, statistics, version.manifest.languages
        self._terms, self._lock = IndexTerms(self.languages), threading.Lock()
        in_english = self._terms.languages["LATIN"][0] == "en"
        self._function_words = set(self.tokens(" ".join(STOPWORDS_EN_PLUS)) if in_english else ())

    def _weighted(self, text: str) -> Weighted:
        with self._lock:
            return [(as_token(term), weight) for term, weight in self._terms(text)]

    def tokens(self, text: str) -> list[str]:
        return [token for token, _ in self._weighted(text)]

    def _frequencies(self, tokens: Iterable[str]) -> dict[str, int]:
        """A term that the statistics lack may be in a passage that was written since."""
        counts = {token: self.statistics.frequency(token) for token in set(tokens)}
        if self.version.manifest.backlog.writes and (missing := [token for token in counts if not counts[token]]):
            new = self.version.matching([(token, 1.0) for token in missing], _NEW_PASSAGES, None, ["terms"])
            counts |= Counter(token for terms in new["terms"].to_pylist() for token in {*terms.split()} & {*missing})
        return counts

    def _typos(self, text: str, counts: dict[str, int]) -> dict[str, str]:
        """A query that has more unknown words than could be mended is likely to be in another language."""
        suspects = typos.suspects(text)
        unknown = [word for word in suspects if any(counts.get(token) == 0 for token in self.tokens(word))]
        meant = typos.corrections(unknown, self.statistics, self.languages)
        return meant if 2 * (len(unknown) - len(meant)) <= len(suspects) else {}

    def __call__(self, text: str, forgiving: bool) -> Query:
        counts = self._frequencies(self.tokens(text))
        if meant := self._typos(text, counts) if forgiving else {}:
            text = typos.corrected(text, meant)
            counts |= self._frequencies({*self.tokens(text)} - counts.keys())
        weights = defaultdict[str, float](float)
        for token, weight in self._weighted(text):
            weights[token] += weight * (FUNCTION_WORD if token in self._function_words else 1)
        frequencies = np.array([counts[token] for token in weights], np.int64)
        return Query(text, meant, Keywords(list(weights), np.array([*weights.values()]), frequencies))
