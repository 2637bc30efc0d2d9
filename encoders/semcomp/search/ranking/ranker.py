"""One query's hits, from the candidates that the engine finds by its vector and by its terms."""

from __future__ import annotations

import threading
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from semcomp.inference.embedder import Embedder, for_side, unit_length, vectors_or_zeros
from semcomp.search.ranking.general import general_cosines
from semcomp.search.ranking.keywords import Signals, matches
from semcomp.search.ranking.query import Query, QueryReader
from semcomp.search.ranking.reranking import RERANKED, Reranker
from semcomp.search.ranking.statistics import Statistics
from semcomp.search.ranking.verbatim import exact_words, verbatim
from semcomp.search.ranking.weights import fused, relevance, weights_for
from semcomp.search.stored.layout import VECTOR
from semcomp.search.stored.version import ROW_ID, Version

if TYPE_CHECKING:
    from semcomp.search.hits import Hit

DEPTH = 50
"""The engine finds so many candidates by the vector, and so many by the terms; or `top`, if that is more."""
UNRELATED = (
    "How long should rice be boiled?",
    "The tenant pays the rent on the first of each month.",
    "volcanic islands",
    "Antibodies bind to proteins on the virus.",
    "sort a list by two keys",
    "She won the final in straight sets.",
    "Who composed this symphony?",
    "Interest rates rose again in the autumn.",
)
"""Their mean cosine is what a model gives to texts that have nothing in common: for some 0, and for others 0.7."""
_PRIOR_PASSAGES, _SIZES = 20, (10, 10_000)
_ENCODING = threading.Lock()


class Candidates(NamedTuple):
    row_ids: NDArray[np.uint64]
    vectors: NDArray[np.float32]
    signals: Signals


class Ranker:
    """Of one version of an index. Threads may share it."""

    def __init__(self, version: Version, model: Embedder, statistics: bytes) -> None:
        self.version, self.model, self.statistics = version, model, Statistics(statistics)
        self.read, self.weights = QueryReader(version, self.statistics), weights_for(model, version.manifest.languages)

    @cached_property
    def _floor(self) -> float:
        with _ENCODING:
            asked = unit_length(vectors_or_zeros(for_side(self.model, "query"), UNRELATED[::2]))
            read = unit_length(vectors_or_zeros(for_side(self.model, "document"), UNRELATED[1::2]))
        return 0.0 if "general" in self.weights.score else float((asked @ read.T).mean().clip(0, 0.9))

    def _similarities(self, cosines: NDArray[np.float32], vector: NDArray[np.float32]) -> Signals:
        """`similarity` is the cosine on one scale for all models, and `margin` what it has over the mean passage's."""
        passages, room = self.statistics.passages, 1 - self._floor
        usual = (passages * (vector @ self.statistics.mean_vector) + _PRIOR_PASSAGES * self._floor) / (
            passages + _PRIOR_PASSAGES
        )
        return {"cosine": cosines, "similarity": (cosines - self._floor) / room, "margin": (cosines - usual) / room}

    def _of_query(self, query: Query) -> dict[str, float]:
        """The more passages there are, the nearer is the nearest by chance: hence the index's `size`."""
        return {
            "bias": 1.0,
            "terms": np.log1p(query.keywords.weights.sum()),
            "typos": len(query.meant) / max(len(query.text.split()), 1),
            "size": np.log10(np.clip(self.statistics.passages, *_SIZES)),
        }

    def candidates(self, query: Query, count: int, where: str | None, by_terms: bool) -> Candidates | None:
        with _ENCODING:
            vector = unit_length(for_side(self.model, "query").encode([query.text]))[0]
        exact, has_general = exact_words(query.text) if by_terms else [], "general" in self.weights.score
        texts = ["title", "heading", "passage"] if exact else []
        fields = [VECTOR, "terms", *texts, *(["general"] if has_general else [])]
        asked = query.keywords
        has_terms = by_terms and asked.frequencies.any()
        terms = list(zip(asked.tokens, asked.weights.tolist(), strict=True)) if has_terms else []
        if not len(rows := self.version.candidates(vector, terms, count, where, fields)):
            return None
        vectors = rows[VECTOR].combine_chunks().flatten().to_numpy().reshape(len(rows), -1).astype(np.float32)
        signals = matches(asked, rows["terms"], self.statistics.passages, self.statistics.mean_length)
        signals |= self._similarities(vectors @ vector, vector)
        if has_general:
            signals["general"] = general_cosines(query.text, rows["general"])
        signals["verbatim"] = np.zeros(len(rows))
        if exact:
            signals["verbatim"] = verbatim(exact, rows.select(texts), alone=len(query.text.split()) == 1)
        signals |= {name: np.full(len(rows), value) for name, value in self._of_query(query).items()}
        return Candidates(rows[ROW_ID].to_numpy(), vectors, signals)

    def search(
        self, text: str, top: int, where: str | None = None, keywords: bool = True, rerank: Reranker | None = None
    ) -> list[Hit]:
        """Without `keywords` the order is the cosine's, and no typo is mended."""
        query = self.read(text, forgiving=keywords)
        if not (found := self.candidates(query, max(top, DEPTH), where, keywords)):
            return []
        signals = found.signals
        figures = {"score": signals["cosine"], "cosine": signals["cosine"]}
        if keywords:
            figures |= {"score": fused(self.weights, signals, found.vectors), "bm25": signals["bm25"]}
        order = np.argsort(-figures["score"], kind="stable")
        figures = {name: values[order] for name, values in figures.items()}
        # No hit is less relevant than one after it.
        figures["relevance"] = np.maximum.accumulate(relevance(self.weights, signals)[order][::-1])[::-1]
        kept = found.row_ids[order[: max(top, RERANKED) if rerank else top]].tolist()
        hits = [
            cast("Hit", hit | {name: float(values[place]) for name, values in figures.items()} | _mended(query, hit))
            for place, hit in enumerate(self.version.hits(kept))
        ]
        return (rerank(query.text, hits) if rerank else hits)[:top]


def _mended(query: Query, hit: dict[str, object]) -> dict[str, object]:
    """Only the words that the passage has, for a filter may hide the others' from the asker."""
    meant = {typo: word for typo, word in query.meant.items() if word in str(hit["passage"]).lower()}
    return {"corrected": meant} if meant else {}
