"""One class for both kinds of folder that can be searched."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from numbers import Integral
from typing import TYPE_CHECKING, Any, overload

from semcomp.errors import UserError
from semcomp.io.paths import Location, as_path
from semcomp.search.hits import Hit
from semcomp.search.living import LivingIndex
from semcomp.search.ranking.reranking import RERANKED, reranker
from semcomp.search.stored.filters import Where
from semcomp.search.stored.folder import is_index, refuse_unfinished
from semcomp.search.stored.manifest import Manifest
from semcomp.text.tokens import as_column

if TYPE_CHECKING:
    from semcomp.model import Model
    from semcomp.search.exact import ExactIndex

MAX_TOP, MAX_VECTORS = 10_000, 1_000_000


class Index:
    """An index that `semcomp index` built, or a folder that `semcomp embed` wrote. It keeps its model between searches.

    An index answers from its newest version, takes filters and changes, and may be shared by threads. Unless it
    is to `follow`, it keeps to one version until `refresh` is called, or a search finds that its files are gone.

    A folder of embeddings is searched exactly, as it was when opened, and the other arguments are for it alone. Give
    `model` if that has moved or was in memory, or as `NAME#prefix=TEXT` for a prefix of the queries' own. `language`
    gives keyword search others than the folder's, as `de` or `de,fr`. Unless `limited`, it takes over `MAX_VECTORS`.
    """

    def __init__(
        self,
        vectors: Location,
        model: Location | Model | None = None,
        column: str | None = None,
        *,
        language: str | Sequence[str] | None = None,
        limited: bool = True,
        follow: bool = True,
    ) -> None:
        self.folder = folder = as_path(vectors)
        self.opened: LivingIndex | ExactIndex
        if is_index(folder):
            for name, given in {"model": model, "column": column, "language": language}.items():
                if given is not None:
                    raise UserError(f"{folder} is an index, which has its own {name}; leave --{name} out.")
            self.opened = LivingIndex(folder, follow)
        else:
            refuse_unfinished(folder)
            from semcomp.search.exact import ExactIndex

            self.opened = ExactIndex(folder, model, column, language=language, most=MAX_VECTORS if limited else None)

    def __getattr__(self, name: str) -> Any:
        """Such as `model`, and a folder of embeddings' `store`."""
        return getattr(vars(self).get("opened"), name)

    def _living(self, does: str) -> LivingIndex:
        if not isinstance(self.opened, LivingIndex):
            raise UserError(f"{self.folder} holds embeddings, and only an index {does}; build one with semcomp index.")
        return self.opened

    @overload
    def search(  # type: ignore[overload-overlap]
        self,
        query: str,
        top: int = 10,
        bm25: bool | None = None,
        *,
        where: Where | None = None,
        rerank: Location | Model | None = None,
    ) -> list[Hit]: ...
    @overload
    def search(
        self,
        query: Sequence[str],
        top: int = 10,
        bm25: bool | None = None,
        *,
        where: Where | None = None,
        rerank: Location | Model | None = None,
    ) -> list[list[Hit]]: ...

    def search(
        self,
        query: str | Sequence[str],
        top: int = 10,
        bm25: bool | None = None,
        *,
        where: Where | None = None,
        rerank: Location | Model | None = None,
    ) -> list[Hit] | list[list[Hit]]:
        """The `top` hits, the best first; or such a list for each of several queries.

        `bm25` fuses the cosine with keyword search, and is by default on for an index and off for embeddings.
        `where` keeps to some rows of an index, as `{"path": "faq.md", "lang": ["de", "en"], "year": {"gte": 2020}}`.
        `rerank` is a model of pairs or a cross-encoder, which reads the first hits again.
        """
        if not isinstance(top, Integral) or not 1 <= top <= MAX_TOP:
            raise UserError(f"top cannot be {top!r}; give a whole number from 1 to {MAX_TOP:,}.")
        queries = [query] if isinstance(query, str) else list(as_column(query))
        second = None if rerank is None else reranker(rerank)
        if not isinstance(self.opened, LivingIndex) and not where:
            found = self.opened.search(queries, max(top, RERANKED) if second else top, bool(bm25))
            if second:
                for hit in chain.from_iterable(found):
                    hit.setdefault("passage", str(hit["columns"][self.opened.store.column]))
                found = [second(*pair)[:top] for pair in zip(queries, found, strict=True)]
        else:
            found = self._living("takes filters").search(queries, int(top), bm25 is None or bm25, where, second)
        return found[0] if isinstance(query, str) else found

    def add(self, rows: Any) -> int:
        """Add dicts or a frame's rows, each in place of any document with its id. Gives how many they are."""
        return self._living("can be added to").add(rows)

    def delete(self, ids: Iterable[Any] | str | int) -> int:
        """Delete the documents with these ids, or files with these paths. Gives how many of them it had."""
        return self._living("can be deleted from").delete(ids)

    def compact(self) -> None:
        """Erase deleted documents from the files now. Writes do so by themselves, but in a large index not each."""
        self._living("can be compacted").compact()

    def refresh(self) -> bool:
        """Open any newer version now, as the next search would. Gives whether there was one."""
        return self._living("has versions").refresh()

    @property
    def manifest(self) -> Manifest:
        """Of the version that was last opened: its `version`, `documents`, `passages` and `layout`."""
        return self._living("has a manifest").version.manifest
