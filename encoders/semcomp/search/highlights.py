"""The words of a hit that match a query's, as keyword search reads both: "resetting" matches "reset"."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

import regex
from bm25s.stopwords import STOPWORDS_EN_PLUS

from semcomp.features.languages import Shares
from semcomp.features.terms import Terms
from semcomp.search.hits import Hit
from semcomp.text.segmentation import UNSPACED, graphemes, word_spans
from semcomp.text.spans import Span

_RUN = regex.compile(rf"[{UNSPACED}\p{{Hangul}}][{UNSPACED}\p{{Hangul}}\p{{M}}]*", regex.V1)
"""Of the scripts whose terms are pairs of characters."""
_FUNCTION_WORDS = frozenset(STOPWORDS_EN_PLUS)


class _Highlighter:
    """A word such as "how" or "my" is marked only if the query has no others."""

    def __init__(self, query: str, terms: Terms) -> None:
        self.terms, self.matching = terms, dict[str, bool]()
        chunks = terms.chunks(query)
        if terms.languages["LATIN"][0] == "en":
            chunks = [one for one in chunks if one.lower().strip(".,;:?!") not in _FUNCTION_WORDS] or chunks
        self.wanted = {term for chunk in chunks for term, _ in terms.of_chunk(chunk)}
        self.pieces = {run[a:b] for run in _RUN.findall(query) for a, b in _pairs(run) or [(0, len(run))]}

    def _matches(self, word: str) -> bool:
        """By a stem or, in a language that has no stemmer, by half of its n-grams, which start with a space."""
        if word not in self.matching:
            terms = [term for term, _ in self.terms(word)]
            ngrams = [term in self.wanted for term in terms if term.startswith(" ")]
            stems = any(term in self.wanted for term in terms if not term.startswith(" "))
            self.matching[word] = stems or 2 * sum(ngrams) >= len(ngrams) > 0
        return self.matching[word]

    def _found(self, text: str) -> Iterator[Span]:
        yield from ((a, b) for a, b in word_spans(text) if not _RUN.search(text, a, b) and self._matches(text[a:b]))
        for run in _RUN.finditer(text) if self.pieces else ():
            for a, b in [*pairwise(_edges(run[0])), *_pairs(run[0])]:
                if run[0][a:b] in self.pieces:
                    yield run.start() + a, run.start() + b

    def __call__(self, text: str) -> list[dict[str, Any]]:
        spans: list[list[int]] = []
        for start, stop in sorted(self._found(text)):
            if spans and start <= spans[-1][1]:
                spans[-1][1] = max(spans[-1][1], stop)
            else:
                spans.append([start, stop])
        return [{"text": text[start:stop], "start": start, "stop": stop} for start, stop in spans]


def _edges(run: str) -> list[int]:
    return list(accumulate(map(len, graphemes(run)), initial=0))


def _pairs(run: str) -> list[Span]:
    edges = _edges(run)
    return list(zip(edges, edges[2:], strict=False))


def highlighted(query: str, hits: Sequence[Hit], languages: Shares) -> list[dict[str, Any]]:
    """Each hit with its `highlights`, in order, as spans of its passage. A typo marks the word that it was read as."""
    meant = {word for hit in hits for word in hit.get("corrected", {}).values()}
    highlights = _Highlighter(" ".join([query, *meant]), Terms(languages))
    return [{**hit, "highlights": highlights(hit["passage"])} for hit in hits]
