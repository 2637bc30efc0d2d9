"""Reading one published version of an index."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from semcomp.io.paths import AnyPath
from semcomp.readers import Chunk, Document
from semcomp.search.stored.database import connect, worded
from semcomp.search.stored.filters import with_keys
from semcomp.search.stored.folder import STATISTICS
from semcomp.search.stored.layout import PLACE, VECTOR, as_token, stored_name
from semcomp.search.stored.manifest import CLUSTER, Manifest
from semcomp.search.stored.rows import Record

if TYPE_CHECKING:
    from semcomp.features.terms import Weighted

ROW_ID = "_rowid"
LEAST_CANDIDATES = 150, 90
"""By the vector and by the terms, in a large index, where many more passages come close to the first ten."""
PROBED, LEAST_PROBED = 0.7, 64
"""The share of the clusters that a search with no filter reads. Adapted vectors cluster too loosely for few to do."""
_MOST_REPEATS = 8


class Version:
    """Its files go when a later version is compacted, after which a read may fail but is never wrong.

    A `where` is what `filters.as_filter` gives. `database` is a connection to use again, with its caches.
    """

    def __init__(self, folder: AnyPath, manifest: Manifest, database: Any = None) -> None:
        self.folder, self.manifest = folder, manifest
        with worded(folder):
            self.database = connect(folder) if database is None else database
            self.table = self.database.open_table(manifest.table)
            self.table.checkout(manifest.table_version)

    def load(self) -> None:
        """Read a large index's terms and quantised vectors into memory, so that no query waits for its own."""
        with worded(self.folder):
            for name in ("terms", VECTOR) if self.manifest.clustered else ():
                self.table.prewarm_index(f"{name}_idx")

    def statistics(self) -> bytes:
        with worded(self.folder):
            return (self.folder / STATISTICS / self.manifest.statistics).read_bytes()

    def _read(self, query: Any, fields: Sequence[str], where: str | None = None) -> pa.Table:
        with worded(self.folder):
            return (query.where(where) if where else query).select(list(fields)).to_arrow()

    def scan(self, fields: Sequence[str], where: str | None = None) -> pa.Table:
        return self._read(self.table.search().limit(None), fields, where)

    def digests(self) -> pa.Table:
        """Each document's `key` and `digest`."""
        return self.scan(["key", "digest"], "position = 0")

    def documents(self, keys: Iterable[str]) -> tuple[list[Record], pa.Table]:
        """Those that it has, and their columns, from which a `RowMaker` makes their rows again."""
        layout = self.manifest.layout
        columns = [stored_name(name) for name in layout.stored]
        fields = ["key", "row", "digest", "position", "passage", *PLACE, "title"]
        rows = pa.concat_tables(self.scan([*fields, *columns], where) for where in with_keys(keys) or ["false"])
        rows = rows.sort_by([(name, "ascending") for name in ("row", "key", "position")])
        records = []
        for key, group in groupby(rows.select(fields).to_pylist(), lambda one: one["key"]):
            found = list(group)
            chunks = [Chunk(one["passage"], one["heading"] or "", one["page"]) for one in found]
            records.append(Record(key, found[0]["row"], found[0]["digest"], Document(found[0]["title"], chunks)))
        firsts = rows.filter(rows["position"].to_numpy() == 0)
        return records, firsts.select(columns).rename_columns(layout.stored)

    def nearest(
        self, vector: NDArray[np.float32], count: int, where: str | None = None, fields: Sequence[str] = ()
    ) -> pa.Table:
        """The passages nearest a vector of length 1. `_distance` is about 1 less their cosine."""
        query = self.table.search(vector, vector_column_name=VECTOR).distance_type("dot").limit(count)
        clusters = max(self.manifest.clustered // CLUSTER, 1)
        probes = clusters if where else max(math.ceil(PROBED * clusters), LEAST_PROBED)
        return self._read(query.nprobes(probes).with_row_id(True), [*fields, "_distance"], where)

    def matching(self, terms: Weighted, count: int, where: str | None = None, fields: Sequence[str] = ()) -> pa.Table:
        """The passages with about the highest BM25 among those that have any of the terms.

        A term is repeated for its weight, which LanceDB searches several times faster than clauses with boosts.
        """
        from lancedb.query import MatchQuery

        weights = defaultdict[str, float](float)
        for term, weight in terms:
            weights[as_token(term)] += weight
        unit = max(min(weights.values(), default=1), max(weights.values(), default=1) / _MOST_REPEATS)
        text = " ".join(token for token, weight in weights.items() for _ in range(max(round(weight / unit), 1)))
        query = self.table.search(MatchQuery(text, "terms")).limit(count)
        return self._read(query.with_row_id(True), [*fields, "_score"], where)

    def candidates(
        self, vector: NDArray[np.float32], terms: Weighted, count: int, where: str | None, fields: Sequence[str]
    ) -> pa.Table:
        """Each passage that is among the first by the vector or by any terms, which are searched at the same time."""
        by_vector, by_terms = (max(count, least if self.manifest.clustered else 0) for least in LEAST_CANDIDATES)
        with ThreadPoolExecutor(1) as aside:
            matched = [aside.submit(self.matching, terms, by_terms, where, fields)] if terms else []
            found = [self.nearest(vector, by_vector, where, fields), *(future.result() for future in matched)]
        rows = pa.concat_tables(one.select([ROW_ID, *fields]) for one in found)
        return rows.take(np.unique(rows[ROW_ID].to_numpy(), return_index=True)[1])

    def take(self, row_ids: Sequence[int], fields: Sequence[str]) -> pa.Table:
        """In the order given."""
        if not len(row_ids):
            return self.table.schema.empty_table().select(fields).append_column(ROW_ID, pa.array([], pa.uint64()))
        rows = self._read(self.table.take_row_ids(list(map(int, row_ids)), with_row_id=True), fields)
        places = {row_id: place for place, row_id in enumerate(rows[ROW_ID].to_pylist())}
        return rows.take(pa.array([places[row_id] for row_id in row_ids], pa.int64()))

    def hits(self, row_ids: Sequence[int]) -> list[dict[str, Any]]:
        """All of each hit but its scores."""
        fields, sources = ["row", "passage", *PLACE], self.manifest.layout.sources
        rows = self.take(row_ids, list(dict.fromkeys([*fields, *sources.values()])))
        return [
            {name: row[name] for name in fields} | {"columns": {name: row[source] for name, source in sources.items()}}
            for row in rows.to_pylist()
        ]
