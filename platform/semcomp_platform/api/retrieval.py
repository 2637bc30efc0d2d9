"""`index`, and `search`, which imports nothing that only `index` needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from semcomp.errors import UserError, naming_the_install
from semcomp.io.paths import AnyPath, Location

if TYPE_CHECKING:
    from semcomp.model import Model
    from semcomp_platform.data.frames import Source
    from semcomp_platform.recipes.loader import Settings


def _run_here(recipe: str, source: AnyPath, out: AnyPath, settings: Settings) -> None:
    from semcomp_platform.recipes.loader import recipe_to_run
    from semcomp_platform.runtime.cluster import ThisProcess
    from semcomp_platform.train.run import run

    with ThisProcess() as cluster:
        run(cluster, recipe_to_run(recipe, settings, sweeps=False, begun=False, source=source), out, test=False)


def index(
    source: Source,
    out: Location,
    *,
    model: Location | Model | None = None,
    column: str | None = None,
    title: str | None = None,
    id: str | None = None,
    language: str | Sequence[str] | None = None,
    encoding: str | None = None,
    relearn: bool = False,
    replace: bool = False,
    workers: int | None = None,
    gpus_per_worker: float = 0,
    address: str | None = None,
    ray: bool = False,
    progress: bool = True,
) -> dict[str, Any]:
    """Build the index `out` of a folder of documents, a table or a frame; or bring it up to date with that source.

    It gives the counts of documents `added`, `changed`, `removed` and `unchanged`, and lists those `skipped`. The
    index remembers `model`, `column`, `title`, `id`, `language` and `encoding`.

    model:    to embed with, in place of one that is adapted to the documents
    column:   a table's column of texts, beside `title` and `id`, which are used if it has them; "" is none
    language: the texts', for keyword search, as `de` or `de,fr`. By default it is found from them
    relearn:  adapt a model now, and embed everything with it
    replace:  follow a source that is empty, or is another one and lacks most of the index's documents
    """
    with naming_the_install():
        from semcomp_platform.api.arguments import checked_pool, saved
        from semcomp_platform.batch.indexing.job import Request, index
        from semcomp_platform.data.frames import is_frame, located
        from semcomp_platform.runtime.cluster import Cluster
        from semcomp_platform.runtime.progress import showing_progress

    pool = checked_pool(workers, gpus_per_worker)
    named = {"column": column, "title": title, "id": id, "language": language, "encoding": encoding}
    options = {name: value for name, value in named.items() if value is not None}
    with (
        showing_progress(progress),
        located(source, column or "text", splits=False) as path,
        saved("" if model is None else model) as folder,
        Cluster(address, ray) as cluster,
    ):
        if path is None:
            raise UserError("There is no source; give a folder, a table or a frame.")
        request = Request(path, is_frame(source), options, folder or None, relearn, replace)
        return index(cluster, pool, request, out, _run_here)


def search(
    vectors: Location,
    query: str | Sequence[str],
    *,
    top: int = 10,
    where: Mapping[str, Any] | None = None,
    bm25: bool | None = None,
    rerank: Location | Model | None = None,
    model: Location | Model | None = None,
    column: str | None = None,
    language: str | Sequence[str] | None = None,
) -> Any:
    """The `top` passages of an index, or rows of what `embed` wrote, the best first; or a list for each query.

    Each has its `row` from 1, `score`, `cosine`, `columns` and any `passage`; in an index also its `relevance`,
    `heading` and `page`. For many searches, keep a `semcomp.search.Index`, which loads the model once.

    where:  keeps to some of an index's rows, as `{"path": "faq.md", "year": {"gte": 2020}}`
    bm25:   fuse the cosine with keyword search. By default an index does, and a folder of embeddings does not
    rerank: a model of pairs or a cross-encoder, which reads the first hits again
    model, column, language: for a folder of embeddings, in place of those that it remembers
    """
    from semcomp.search import Index

    return Index(vectors, model, column, language=language).search(query, top, bm25, where=where, rerank=rerank)
