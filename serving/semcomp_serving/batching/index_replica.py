"""One open copy of an index, which follows its versions."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from semcomp.errors import Unavailable, UserError, needing_memory
from semcomp.inference.embedder import Embedder, as_recorded
from semcomp.io.files import fingerprint
from semcomp.io.paths import as_path
from semcomp.io.prefixes import split_prefix
from semcomp_serving.batching.replica import Replica
from semcomp_serving.batching.work import Answer, Done, Search, Work
from semcomp_serving.config import DeploymentConfig, Limits
from semcomp_serving.errors import ApiError, internal_error, unavailable

if TYPE_CHECKING:
    from semcomp.search import Index

SEARCHES_PER_REPLICA = 4
"""At once. They wait for the disk or the store, and the engine does not hold the GIL."""
_WATCH_SECONDS = 1
"""A look at an index reads one small file."""
_ATTEMPTS = 3
"""A search during which another version was opened is made again, to know which gave its hits."""

log = logging.getLogger(__name__)


def holds_index(path: str) -> bool:
    from semcomp.search.stored.folder import is_index

    return split_prefix(path)[1] is None and is_index(as_path(path))


def open_replica(config: DeploymentConfig, limits: Limits) -> Replica:
    return (IndexReplica if holds_index(config.path) else Replica)(config, limits)


class IndexReplica(Replica):
    """Searches have threads of their own. Other requests go to a second copy of the index's model, as to any model."""

    searches = SEARCHES_PER_REPLICA

    def __init__(self, config: DeploymentConfig, limits: Limits) -> None:
        self.config = config
        self.search_threads = ThreadPoolExecutor(self.searches, initializer=self._take_cpus)
        self.index = self._open_index()
        self.announced = self.index.manifest.version
        super().__init__(config, limits)
        self.watch_seconds = min(config.watch_seconds, _WATCH_SECONDS)

    def _open_index(self) -> "Index":
        from semcomp.search import Index

        self._take_cpus()
        with needing_memory(self.config.path):
            return Index(self.config.path, follow=False)

    def _revision(self) -> str:
        """Of the model, which has a new folder whenever it is learned again."""
        return fingerprint(self.index.manifest.model)[:12]

    def _open(self, device: str) -> tuple[Embedder, str]:
        from semcomp.serialization.reference import find_model

        manifest = self.index.manifest
        found = replace(find_model(manifest.model_name(self.index.folder)), precision=self.config.precision)
        return as_recorded(found.open(device), manifest.model), fingerprint(manifest.model)[:12]

    @property
    def _serving(self) -> str:
        return f"version {self.index.manifest.version} of {self.config.name}"

    def _renew(self) -> None:
        if as_path(self.config.path) == self.index.folder:
            self.index.refresh()
        else:
            self.index = self._open_index()
        if self._revision() != self.loaded.revision:
            self.loaded = self._load()
        # A search whose files have gone opens the next version itself.
        if self.announced != (version := self.index.manifest.version):
            self.announced = version
            log.warning(f"Now serving {self._serving}.")

    def _hits(self, query: str, search: Search) -> Answer:
        """Its `revision` is the version that gave them."""
        from semcomp.search.highlights import highlighted
        from semcomp.search.stored.filters import as_filter

        manifest = (index := self.index).manifest
        try:
            as_filter(search.where, manifest.layout)
        except UserError as error:
            raise ApiError(400, "invalid_filter", f"where: {error}", "where") from None
        for _ in range(_ATTEMPTS):
            hits = index.search(query, search.top, search.bm25, where=search.where)
            if manifest is (manifest := index.manifest):
                break
        shown = highlighted(query, hits, manifest.languages) if search.highlight else hits
        return Answer(shown, 0, str(manifest.version))

    def _search(self, query: str, search: Search) -> Done:
        began = time.perf_counter()
        outcome: Answer | ApiError
        try:
            outcome = self._hits(query, search)
        except ApiError as refusal:
            outcome = refusal
        except Exception as error:
            outcome = self._failure(error)
        return Done([outcome], time.perf_counter() - began)

    def _failure(self, error: Exception) -> ApiError:
        """Only the kind of the error is logged, for its message may quote the query."""
        if isinstance(error, UserError) and not isinstance(error, Unavailable) and self._answers():
            return ApiError(400, "blank_text", "query has nothing that the index can read; give some words.", "query")
        log.warning(f"A search of {self.config.name} failed with {type(error).__name__}.")
        return unavailable("The index cannot be read") if isinstance(error, UserError) else internal_error()

    async def run(self, works: list[Work]) -> Done:
        if search := works[0].search:
            return await asyncio.wrap_future(self.search_threads.submit(self._search, works[0].texts[0], search))
        return await super().run(works)

    def _answers(self) -> bool:
        try:
            self._hits("a few words", Search(1))
        except Exception as error:
            log.warning(f"The index {self.config.name} does not answer: {error}")
            return False
        return True

    async def describe(self) -> dict[str, Any] | None:
        if not (facts := await super().describe()) or not await asyncio.to_thread(self._answers):
            return None
        manifest = self.index.manifest
        counts = {name: getattr(manifest, name) for name in ("version", "documents", "passages")}
        columns = {field.name: str(field.type) for field in manifest.layout.schema}
        return facts | {
            "abilities": sorted([*facts["abilities"], "search"]),
            "purpose": "Searches its documents, by meaning and by keyword.",
            "index": counts | {"columns": columns},
        }
