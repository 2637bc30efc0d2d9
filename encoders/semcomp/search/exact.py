"""Exact search over what `semcomp embed` wrote."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcomp.errors import UserError
from semcomp.features.bm25 import BM25
from semcomp.features.languages import named_languages
from semcomp.inference.embedder import Embedder, as_recorded, for_side, reads_alike, unit_length
from semcomp.io.parts import rows_at, stored_as
from semcomp.io.paths import Location, RemotePath, as_path
from semcomp.io.prefixes import split_prefix, with_prefix
from semcomp.search.fusion import Scores, fused
from semcomp.search.hits import Hit
from semcomp.search.identifiers import best_passage, with_codes_first
from semcomp.search.store import Store
from semcomp.serialization.reference import find_model
from semcomp.structure.trees import Indices

if TYPE_CHECKING:
    from semcomp.model import Model

SCORE_CELLS = 1 << 23
"""Queries are taken in groups, so that no matrix of scores has more cells."""


class Scored(NamedTuple):
    """Some of the queries, their vectors, and their cosine with each document's nearest passage."""

    queries: Sequence[str]
    vectors: NDArray[np.float32]
    cosines: Scores


def best(scores: NDArray[np.float32], top: int) -> Indices:
    """The places of the highest finite scores, the highest first. Of equals, the earlier comes first."""
    least = np.partition(scores, -top)[-top] if len(scores) > top else -np.inf
    places = np.flatnonzero((scores >= least) & np.isfinite(scores))
    return places[np.argsort(-scores[places], kind="stable")[:top]]


def reproduces_embedding(model: Embedder, text: str, direction: NDArray[np.float32], dtype: str) -> bool:
    """Whether the model gives the text that vector. A shipped one may have made it before it had a normaliser."""

    def near(model: Embedder) -> bool:
        if model.size != len(direction) or not (tokens := model.tokenizer(text)[0]):
            return False
        stored = stored_as(model.encode_tokens([tokens])[0], dtype)
        return bool(np.linalg.norm(unit_length(stored) - direction) <= 0.05)

    return near(model) or (hasattr(model, "with_normalizer") and near(model.with_normalizer(0)))


class ExactIndex:
    """Compares each query with every vector. It keeps the model, and BM25's index, from one search to the next.

    The folder remembers its model and column. Give `model` if that has moved or was in memory, or as
    `NAME#prefix=TEXT` for a prefix of the queries' own. `language` gives keyword search others than the folder's, as
    `de` or `de,fr`.

    It searches the folder as it was when it was opened, and refuses to go on once that has changed.
    """

    def __init__(
        self,
        vectors: Location,
        model: Location | Model | None = None,
        column: str | None = None,
        *,
        language: str | Sequence[str] | None = None,
        most: int | None = None,
    ) -> None:
        self._named = None if language is None else named_languages(language)
        self.store = Store(as_path(vectors), column)
        if most is not None and self.store.vectors > most:
            raise UserError(
                f"{self.store.folder} has {self.store.vectors:,} vectors, and exact search takes {most:,}; "
                "build an index of its source with semcomp index."
            )
        remembered, first = self.store.record["model"], self.store.records[0]
        if not isinstance(model, str | PathLike | RemotePath | None):
            self.model: Embedder = as_recorded(model, first)
            self._require_same_model(self.model)
            return
        self.model = as_recorded(find_model(model).open() if model is not None else self._remembered(remembered), first)
        name, prefix = split_prefix(model) if model is not None else (None, None)
        if remembered and name is not None and (theirs := split_prefix(remembered)[1]) != prefix:
            self._require_same_model(as_recorded(find_model(with_prefix(name, theirs)).open(), first))
        else:
            self._require_same_model(self.model)

    def _remembered(self, name: str | None) -> Embedder:
        if not name:
            raise UserError(f"{self.store.folder} does not say which model made it; give that with --model.")
        try:
            return find_model(name).open()
        except UserError as error:
            cause = str(error).partition(";")[0]
            raise UserError(f"The model that made {self.store.folder} is gone ({cause}); give --model.") from None

    def _require_same_model(self, model: Embedder) -> None:
        model.require("vectors")
        sample = self.store.sample()
        if sample and not reproduces_embedding(for_side(model, self.store.side), *sample, self.store.dtype):
            raise UserError(
                f"{self.store.folder} was not made by this model from {self.store.column!r}; give the ones that made "
                "it with --model and --column, or embed again."
            )

    @cached_property
    def query_model(self) -> Embedder:
        """Beside documents that were embedded without their own prompt or route, queries go without theirs."""
        paired = reads_alike(self.model, self.store.side, "document")
        return for_side(self.model, "query" if paired else self.store.side)

    @cached_property
    def keywords(self) -> BM25:
        """Over whole documents, with their titles."""
        return BM25(self.store.texts(), self._named or self.store.languages)

    def scored(self, queries: Sequence[str]) -> Iterator[Scored]:
        """Each group of the queries in turn."""
        vectors, store = unit_length(self.query_model.encode(queries)), self.store
        size = max(1, min(SCORE_CELLS // max(len(store), 1), 512))
        for start in range(0, len(queries), size):
            group = vectors[start : start + size]
            cosines = np.empty((len(group), len(store)), np.float32)
            for part in np.flatnonzero(np.diff(store.offsets)).tolist():
                block = store.block(part)
                each = np.where(block.embedded, group @ block.vectors.T, -np.inf)
                cosines[:, slice(*store.offsets[part : part + 2])] = np.maximum.reduceat(each, block.offsets[:-1], 1)
            yield Scored(queries[start : start + size], group, cosines)

    def search(self, asked: Sequence[str], top: int, bm25: bool) -> list[list[Hit]]:
        """A document's `score` is its cosine or, with `bm25`, the fusion of that with its keyword score."""
        found: list[list[Hit]] = []
        for queries, vectors, cosines in self.scored(asked):
            figures = {"score": cosines, "cosine": cosines}
            if bm25:
                figures["bm25"] = self.keywords.scores(queries)
                figures["score"] = with_codes_first(fused(cosines, figures["bm25"]), queries, self.keywords)
            hits: list[list[Any]] = [
                [
                    {"row": int(place) + 1} | {name: float(matrix[index, place]) for name, matrix in figures.items()}
                    for place in best(scores, top)
                ]
                for index, scores in enumerate(figures["score"])
            ]
            each = zip(hits, queries, vectors, strict=True)
            self._fill([(hit, query, vector) for ranked, query, vector in each for hit in ranked])
            found += hits
        return found

    def _fill(self, hits: Sequence[tuple[Hit, str, NDArray[np.float32]]]) -> None:
        """Give each hit, which comes with its query and vector, its passage and columns. A part is read once."""
        store = self.store
        parts = store.offsets.searchsorted([hit["row"] - 1 for hit, *_ in hits], "right") - 1
        for part in np.unique(parts):
            in_part = [hits[index] for index in np.flatnonzero(parts == part).tolist()]
            places = [hit["row"] - 1 - int(store.offsets[part]) for hit, *_ in in_part]
            if store.passages:
                block, texts = store.block(part), store.passage_texts(part)
                for (hit, query, vector), place in zip(in_part, places, strict=True):
                    rows = slice(*block.offsets[place : place + 2])
                    cosines = np.where(block.embedded[rows], block.vectors[rows] @ vector, -np.inf)
                    if "bm25" in hit:
                        chosen = best_passage(query, texts[rows].to_pylist(), cosines, self.keywords.terms)
                    else:
                        chosen = int(cosines.argmax())
                    hit["passage"] = texts[rows.start + chosen].as_py()
            for (hit, *_), columns in zip(
                in_part, rows_at(store.documents(part, store.names), places).to_pylist(), strict=True
            ):
                hit["columns"] = columns
