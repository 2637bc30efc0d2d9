"""One query's hits, from the candidates that the engine finds by its vector and by its terms."""

from __future__ import annotations

import threading
from collections import defaultdict
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pyarrow as pa

from semcomp.inference.embedder import Embedder, for_side, unit_length
from semcomp.search.ranking.keywords import IndexTerms, Keywords, bm25, inverse_frequency
from semcomp.search.ranking.reranking import RERANKED, Reranker
from semcomp.search.ranking.statistics import Statistics

if TYPE_CHECKING:
    from semcomp.search.hits import Hit

DEPTH = 50
_ENCODING = threading.Lock()


class Ranker:
    def __init__(self, version: Any, model: Embedder, statistics: bytes) -> None:
        self.version, self.model, self.statistics = version, for_side(model, "query"), Statistics(statistics)
        self.terms = IndexTerms(version.manifest.languages)

    def search(
        self, query: str, top: int, where: str | None = None, keywords: bool = True, rerank: Reranker | None = None
    ) -> list[Hit]:
        with _ENCODING:
            vector, terms = unit_length(self.model.encode([query]))[0], self.terms(query)
        count, fields = max(top, DEPTH), ["vector", "terms"]
        found = [self.version.nearest(vector, count, where, fields)]
        found += [self.version.matching(terms, count, where, fields)] if keywords else []
        rows = pa.concat_tables(one.select(["_rowid", *fields]) for one in found)
        if not len(rows := rows.take(np.unique(rows["_rowid"], return_index=True)[1])):
            return []
        weights = defaultdict[str, float](float)
        for term, weight in terms:
            weights[term.replace(" ", "~")] += weight
        idf = inverse_frequency(np.array([*map(self.statistics.frequency, weights)]), self.statistics.passages)
        asked = Keywords(list(weights), np.array([*weights.values()]), idf)
        cosines = np.stack(rows["vector"].to_numpy()).astype(np.float32) @ vector
        figures = {"cosine": cosines, "score": cosines}
        if keywords:
            figures["bm25"] = bm25(asked, rows["terms"], self.statistics.mean_length)
            figures["score"] = cosines + 0.5 * figures["bm25"] / max(asked.weights @ idf, 1e-9)
        figures["relevance"] = figures["score"].clip(0, 1)
        order = np.argsort(-figures["score"], kind="stable")[: max(top, RERANKED) if rerank else top]
        hits = [
            cast("Hit", hit | {name: float(values[place]) for name, values in figures.items()})
            for place, hit in zip(order, self.version.hits(rows["_rowid"].take(order).to_pylist()), strict=True)
        ]
        return (rerank(query, hits) if rerank else hits)[:top]
