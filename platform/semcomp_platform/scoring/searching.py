"""The documents of a search evaluation, indexed and searched as users would."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from semcomp.errors import UserError
from semcomp.io.paths import AnyPath, remove_folder
from semcomp.io.scratch import scratch_folder
from semcomp.serialization.reference import ModelReference
from semcomp_platform.corpora.tables.beir import Document
from semcomp_platform.evaluations.evaluation import Items
from semcomp_platform.evaluations.retrieval import Search
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import Pool
from semcomp_platform.runtime.storage_checks import shards_home

_SCHEMA = pa.schema(dict.fromkeys(Document._fields, pa.large_string()))
_GROUP_ROWS = 1024

log = logging.getLogger(__name__)


def _write(documents: Iterator[Document], file: Path) -> None:
    from semcomp.search.index import MAX_VECTORS

    count = blank = 0
    with pq.ParquetWriter(file, _SCHEMA) as writer:
        while group := list(islice(documents, _GROUP_ROWS)):
            kept = [document._asdict() for document in group if (document.title + document.text).strip()]
            count, blank = count + len(kept), blank + len(group) - len(kept)
            if count > MAX_VECTORS:
                raise UserError(f"There are over {MAX_VECTORS:,} documents to search; give --source a sample of them.")
            writer.write_table(pa.Table.from_pylist(kept, _SCHEMA))
    if not count:
        raise UserError("There is no document to search; give --source some that are not blank.")
    if blank:
        log.warning(f"{blank:,} documents are blank, and cannot be found.")


@contextmanager
def _shared(cluster: Cluster, found: ModelReference, scratch: Path) -> Iterator[AnyPath]:
    """A folder that every node can write, for as long as the block lasts."""
    if cluster.private:
        yield scratch
        return
    run = None if isinstance(found.where, str) or not (found.where.parent / "shards").is_dir() else found.where.parent
    folder = shards_home(cluster, run) / f"search-{secrets.token_hex(8)}"
    try:
        yield folder
    finally:
        remove_folder(folder)


def searched(
    cluster: Cluster, found: ModelReference, evaluation: Search, rows: pl.DataFrame, pool: Pool, index: AnyPath | None
) -> Items:
    """With no `index`, one is built with the model, and removed afterwards."""
    from semcomp.search import Index
    from semcomp_platform.batch.indexing import job

    if index:
        if evaluation.keyword_language:
            raise UserError(f"{index} is an index, which has its own language; leave corpus.language out.")
        return evaluation.observe(Index(index, follow=False), rows)
    with scratch_folder() as scratch, _shared(cluster, found, scratch) as folder:
        _write(evaluation.documents(), documents := scratch / "documents.parquet")
        options = {"column": "text", "title": "title", "id": "id", "language": evaluation.keyword_language}
        job.index(cluster, pool, job.Request(documents, True, options, found.name), folder / "index")
        return evaluation.observe(Index(folder / "index", follow=False), rows)
