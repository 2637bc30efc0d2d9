"""An index's documents as each query ranks them: by the model alone, by BM25 alone, and by `search`."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from semcomp.errors import UserError
from semcomp.features.bm25 import BM25
from semcomp.inference.embedder import for_side, unit_length
from semcomp.search import Index
from semcomp.search.exact import SCORE_CELLS, best
from semcomp.search.index import MAX_TOP
from semcomp.search.stored.layout import VECTOR, key_of
from semcomp.text.passages import titled


class Rankings:
    """A document counts as its best passage. Each ranking has the places of `depth` documents in `documents`."""

    def __init__(self, index: Index, depth: int) -> None:
        self.index, self.depth = index, depth
        rows = index.version.scan(["key", "row", "position", "title", "passage", VECTOR])
        rows = rows.sort_by([(name, "ascending") for name in ("row", "key", "position")])
        self._starts, self._vectors = np.flatnonzero(rows["position"].to_numpy() == 0), rows[VECTOR]
        grouped = pl.DataFrame(rows.select(["key", "title", "passage"])).group_by("key", maintain_order=True)
        self.documents = grouped.agg(pl.first("title"), text=pl.col("passage").str.join(" "))

    def _groups(self, count: int) -> Iterator[slice]:
        size = max(1, SCORE_CELLS // max(len(self._vectors), 1))
        return (slice(start, start + size) for start in range(0, count, size))

    def by_model(self, queries: Sequence[str]) -> Iterator[list[int]]:
        """Exactly, however large the index is."""
        asked = unit_length(for_side(self.index.model, "query").encode(queries))
        vectors = np.stack(self._vectors.to_numpy(), dtype=np.float32)
        if not (np.isfinite(asked).all() and np.isfinite(vectors).all() and vectors.any()):
            raise UserError("The model gives NaN or infinite vectors, or no document has a word; check both.")
        for group in self._groups(len(queries)):
            for cosines in np.maximum.reduceat(asked[group] @ vectors.T, self._starts, 1):
                yield best(cosines, self.depth).tolist()

    def by_bm25(self, queries: Sequence[str]) -> Iterator[list[int]]:
        """Over whole documents."""
        texts = (titled(*document) for document in self.documents.select("title", "text").iter_rows())
        keywords = BM25(texts, self.index.manifest.languages)
        for group in self._groups(len(queries)):
            for scores in keywords.scores(queries[group]):
                yield best(np.where(scores > 0, scores, -np.inf), self.depth).tolist()

    def by_search(self, queries: Sequence[str]) -> Iterator[list[int]]:
        manifest, places = self.index.manifest, {key: place for place, key in enumerate(self.documents["key"])}
        for query in queries:
            top = math.ceil(self.depth * min(manifest.passages / manifest.documents, 2))
            while True:
                hits = self.index.search(query, top)
                keys = dict.fromkeys(key_of(hit["columns"][manifest.layout.key]) for hit in hits)
                if len(keys) >= self.depth or len(hits) < top or top == MAX_TOP:
                    break
                top = min(2 * top, MAX_TOP)
            yield [places[key] for key in keys][: self.depth]
