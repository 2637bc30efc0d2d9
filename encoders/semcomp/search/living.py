"""An open index, which follows what is published and can publish changes itself."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from semcomp.errors import UserError
from semcomp.features.terms import Terms
from semcomp.inference.embedder import Embedder, as_recorded, for_side, unit_length
from semcomp.io.locks import claimed
from semcomp.io.paths import AnyPath
from semcomp.search.fusion import fused
from semcomp.search.hits import Hit
from semcomp.search.stored.draft import Draft
from semcomp.search.stored.filters import Where, as_filter
from semcomp.search.stored.given import as_records, as_table
from semcomp.search.stored.layout import VECTOR, key_of
from semcomp.search.stored.manifest import Manifest, published
from semcomp.search.stored.rows import RowMaker
from semcomp.search.stored.version import ROW_ID, Version
from semcomp.serialization.reference import find_model

STORE_SECONDS = 1.0
"""A manifest on a store is read no more often."""
_BATCH = 4096

T = TypeVar("T")


class Opened(NamedTuple):
    """A version, and what reads its queries."""

    version: Version
    model: Embedder
    terms: Terms


class LivingIndex:
    """Each query is answered from one version. If a writer removes that meanwhile, it is put to the next."""

    def __init__(self, folder: AnyPath, follow: bool = True) -> None:
        self.folder, self.follow, self._checked = folder, follow, 0.0
        self._opening, self._encoding = threading.Lock(), threading.Lock()
        self._opened = self._newest(None)

    @property
    def version(self) -> Version:
        return self._opened.version

    @property
    def model(self) -> Embedder:
        return self._opened.model

    def _open(self, manifest: Manifest, old: Opened | None) -> Opened:
        """The engine's caches are kept until a compaction, which leaves nothing that they hold."""
        model, database = None, None
        if old and (was := old.version.manifest).model == manifest.model:
            same_files = (was.table, was.compactions) == (manifest.table, manifest.compactions)
            model, database = old.model, old.version.database if same_files else None
        if model is None:
            model = as_recorded(find_model(manifest.model_name(self.folder)).open(), manifest.model)
        return Opened(Version(self.folder, manifest, database), model, Terms(manifest.languages))

    def _newest(self, old: Opened | None) -> Opened:
        while True:
            manifest, self._checked = published(self.folder), time.monotonic()
            if old and manifest == old.version.manifest:
                return old
            try:
                opened = self._open(manifest, old)
                if not self.follow:  # It is taken only once it has answered, which also fills the caches.
                    self._hits("a few words", 1, True, None, opened)
                return opened
            except UserError:
                if published(self.folder) == manifest:
                    raise

    def refresh(self) -> bool:
        with self._opening:
            self._opened = self._newest(old := self._opened)
            return self._opened is not old

    def reading(self, read: Callable[[Opened], T]) -> T:
        """What `read` makes of the newest version."""
        if self.follow and (isinstance(self.folder, Path) or time.monotonic() - self._checked > STORE_SECONDS):
            self.refresh()
        while True:
            try:
                return read(opened := self._opened)
            except UserError:
                self.refresh()
                if self._opened is opened:
                    raise

    def search(self, queries: Sequence[str], top: int, bm25: bool, where: Where | None) -> list[list[Hit]]:
        return [self.reading(partial(self._hits, query, top, bm25, where)) for query in queries]

    def _hits(self, query: str, top: int, bm25: bool, where: Where | None, opened: Opened) -> list[Hit]:
        version, count = opened.version, max(top, 100)
        kept = as_filter(where, version.manifest.layout)
        with self._encoding:
            vector, terms = unit_length(for_side(opened.model, "query").encode([query]))[0], opened.terms(query)
        found = [version.nearest(vector, count, kept, [VECTOR])]
        found += [version.matching(terms, count, kept, [VECTOR])] if bm25 else []
        cosines = {
            row_id: float(stored.astype(np.float32) @ vector)
            for rows in found
            for row_id, stored in zip(rows[ROW_ID].to_pylist(), rows[VECTOR].to_numpy(), strict=True)
        }
        figures = {"cosine": np.array([[*cosines.values()]], np.float32)}
        figures["score"] = figures["cosine"]
        if bm25:
            keywords = dict(zip(found[1][ROW_ID].to_pylist(), found[1]["_score"].to_pylist(), strict=True))
            figures["bm25"] = np.array([[keywords.get(row_id, 0) for row_id in cosines]], np.float32)
            figures["score"] = fused(figures["cosine"], figures["bm25"])
        order, row_ids = np.argsort(-figures["score"][0], kind="stable")[:top], list(cosines)
        return [
            cast(Hit, hit | {name: float(values[0, place]) for name, values in figures.items()})
            for place, hit in zip(order, version.hits([row_ids[place] for place in order]), strict=True)
        ]

    def add(self, rows: Any) -> int:
        if not len(table := as_table(rows)):
            return 0
        with claimed(self.folder, inside=True, wait=True):
            manifest = published(self.folder)
            records, columns = as_records(table, manifest.layout, manifest.last_row + 1)
            make = RowMaker.of(self.folder, manifest, layout := manifest.layout.widened(columns.schema))
            (draft := Draft.update(self.folder, layout)).delete(record.key for record in records)
            starts = range(0, len(records), _BATCH)
            draft.append(make(records[start : start + _BATCH], columns.slice(start, _BATCH)) for start in starts)
            draft.publish()
        self.refresh()
        return len(records)

    def delete(self, ids: Iterable[Any] | str | int) -> int:
        keys = [key_of(one) for one in (ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids])]
        with claimed(self.folder, inside=True, wait=True):
            if count := (draft := Draft.update(self.folder)).delete(keys):
                draft.publish()
        self.refresh()
        return count

    def compact(self) -> None:
        with claimed(self.folder, inside=True, wait=True):
            Draft.update(self.folder).publish(compact=True)
        self.refresh()
