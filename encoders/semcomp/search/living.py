"""An open index, which follows what is published and can publish changes itself."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from semcomp.errors import UserError
from semcomp.inference.embedder import Embedder, as_recorded
from semcomp.io.locks import claimed
from semcomp.io.paths import AnyPath
from semcomp.search.hits import Hit
from semcomp.search.ranking.ranker import Ranker
from semcomp.search.ranking.reranking import Reranker
from semcomp.search.stored.draft import Draft
from semcomp.search.stored.filters import Where, as_filter
from semcomp.search.stored.given import as_records, as_table
from semcomp.search.stored.layout import Layout, key_of
from semcomp.search.stored.manifest import Manifest, published
from semcomp.search.stored.rows import RowMaker
from semcomp.search.stored.version import Version
from semcomp.serialization.reference import find_model

STORE_SECONDS = 1.0
"""A manifest on a store is read no more often."""
_BATCH = 4096

T = TypeVar("T")


class Opened(NamedTuple):
    """A version, and what searches it."""

    version: Version
    model: Embedder
    ranker: Ranker


class LivingIndex:
    """Each query is answered from one version. If a writer removes that meanwhile, it is put to the next."""

    def __init__(self, folder: AnyPath, follow: bool = True) -> None:
        self.folder, self.follow, self._checked = folder, follow, 0.0
        self._opening = threading.Lock()
        self._make: RowMaker | None = None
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
            model, database = old.model, old.version.database if was.statistics == manifest.statistics else None
        if model is None:
            model = as_recorded(find_model(manifest.model_name(self.folder)).open(), manifest.model)
        version = Version(self.folder, manifest, database)
        if database is None:
            version.load()
        return Opened(version, model, Ranker(version, model, version.statistics()))

    def _newest(self, old: Opened | None) -> Opened:
        while True:
            manifest, self._checked = published(self.folder), time.monotonic()
            if old and manifest == old.version.manifest:
                return old
            try:
                opened = self._open(manifest, old)
                if not self.follow:  # It is taken only once it has answered, which also fills the caches.
                    opened.ranker.search("a few words", 1)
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

    def search(
        self, queries: Sequence[str], top: int, bm25: bool, where: Where | None, rerank: Reranker | None
    ) -> list[list[Hit]]:
        def hits(query: str, opened: Opened) -> list[Hit]:
            return opened.ranker.search(query, top, as_filter(where, opened.version.manifest.layout), bm25, rerank)

        return [self.reading(partial(hits, query)) for query in queries]

    def _row_maker(self, manifest: Manifest, layout: Layout) -> RowMaker:
        """It has a model of its own, so searches do not wait for it. The caller holds the writers' lock."""
        make = RowMaker.of(self.folder, manifest, layout)
        if self._make is None or replace(self._make, layout=layout) != make:
            self._make = make
        self._make.layout = layout
        return self._make

    def add(self, rows: Any) -> int:
        if not len(table := as_table(rows)):
            return 0
        with claimed(self.folder, inside=True, wait=True):
            manifest = published(self.folder)
            records, columns = as_records(table, manifest.layout, manifest.last_row + 1)
            make = self._row_maker(manifest, layout := manifest.layout.widened(columns.schema))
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
