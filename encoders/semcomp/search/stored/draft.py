"""Writing an index. Changes go into later versions of the table, which no reader opens until the manifest names one.

The published version has a tag, which keeps it when LanceDB removes the others. So a writer may be killed at any
point: the next goes back to that version, and clears up.
"""

from __future__ import annotations

import os
import re
import shutil
import time
import uuid
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from semcomp.errors import UserError
from semcomp.inference.embedder import normalizer_version
from semcomp.io.atomic import atomic_write, remove_drafts
from semcomp.io.paths import AnyPath, local_copy, remove_folder, sizes
from semcomp.io.prefixes import split_prefix
from semcomp.search.ranking.statistics import measure
from semcomp.search.stored.database import connect, worded
from semcomp.search.stored.filters import with_keys
from semcomp.search.stored.folder import MANIFEST, MODELS, STATISTICS, TABLES
from semcomp.search.stored.layout import VECTOR, Layout, conformed
from semcomp.search.stored.manifest import CLUSTER, Backlog, Manifest, published, read_manifest
from semcomp.serialization.reference import ModelReference

EXACT = 20_000
"""Past so many passages the vectors get an approximate index."""
MOST_SEGMENTS = 16
"""Each compaction adds one to that index, for the new rows."""
FRAGMENT = 1 << 17
"""Rows to a file, which is rewritten whole to erase a deleted one."""

_BATCH = 1 << 15
_COMPACT = {"target_rows_per_fragment": FRAGMENT, "materialize_deletions_threshold": 0.0}
_HALF_WRITTEN = re.compile(r"\.tmp.*|.*#\d+")
"""What LanceDB leaves on a disk if it is killed inside a write, and never removes."""
_LEAVE = {"target_rows_per_fragment": 1, "materialize_deletions": False}


def _kept_model(folder: AnyPath, model: ModelReference) -> dict[str, Any]:
    """A model folder is copied into the index. One that is shipped, or on the Hub at a commit, goes by its name."""
    if isinstance(model.where, str) or model.lasting_name != model.name:
        return {"name": split_prefix(model.lasting_name)[0], "folder": None, "prefix": model.prefix}
    if model.where.parent == folder / MODELS:
        return {"name": None, "folder": model.where.name, "prefix": model.prefix}
    name = uuid.uuid4().hex[:12]
    with local_copy(model.where) as source, atomic_write(folder / MODELS / name) as copy:
        shutil.copytree(source, copy, ignore=shutil.ignore_patterns(".*"))
    return {"name": None, "folder": name, "prefix": model.prefix}


def _remove_unnamed(folder: AnyPath, kept: Iterable[Manifest | None]) -> None:
    """The tables, models and statistics that none of the manifests names, and what killed writers left."""
    names = {name for one in kept if one for name in (f"{one.table}.lance", one.model["folder"], one.statistics)}
    for entry in [*(folder / TABLES).glob("*"), *(folder / MODELS).glob("*")]:
        if entry.name not in names:
            remove_folder(entry)
    for file in (folder / STATISTICS).glob("*"):
        if file.name not in names:
            file.unlink(missing_ok=True)
    if isinstance(folder, Path):
        remove_drafts(folder / MANIFEST)
        for file in sizes(folder / TABLES):
            if _HALF_WRITTEN.fullmatch(file.name):
                file.unlink()


class Draft:
    """The next version of an index. Its writer holds `claimed(folder, inside=True)`, and publishes it once or never."""

    def __init__(self, folder: AnyPath, base: Manifest | None, manifest: Manifest, size: int | None = None) -> None:
        """With the vectors' `size`, the table is a new one."""
        self.folder, self.base, self.manifest = folder, base, manifest
        self.changed, self.deleted = 0, False
        _remove_unnamed(folder, [base, manifest])
        with worded(folder):
            self.database = connect(folder)
            if size:
                self._create_table(size)
                return
            self.table = self.database.open_table(manifest.table)
            if self.table.version != manifest.table_version:
                self.table.restore(manifest.table_version)

    @classmethod
    def rebuild(cls, folder: AnyPath, model: ModelReference, languages: Mapping[str, float], layout: Layout) -> Draft:
        """With no rows. What was published stays until this is."""
        (opened := model.open()).require("vectors")
        base, kept = read_manifest(folder), _kept_model(folder, model)
        manifest = Manifest("", kept | {"normalizer_version": normalizer_version(opened)}, dict(languages), layout)
        return cls(folder, base, replace(manifest, notes=base.notes if base else {}), opened.size)

    @classmethod
    def update(cls, folder: AnyPath, layout: Layout | None = None) -> Draft:
        """With the published rows. `layout` is the published one, `widened`."""
        draft = cls(folder, base := published(folder), base)
        if layout is not None and layout != base.layout:
            with worded(folder):
                draft._lay_out(layout)
        return draft

    def _create_table(self, size: int) -> None:
        self.manifest = replace(self.manifest, table=uuid.uuid4().hex[:12], clustered=0)
        self.table = self.database.create_table(self.manifest.table, schema=self.manifest.layout.table_schema(size))

    def _lay_out(self, layout: Layout) -> None:
        """A new column costs nothing. For a new type, every row is copied."""
        self.manifest, old, had = replace(self.manifest, layout=layout), self.table, self.table.schema
        schema = layout.table_schema(size := had.field(VECTOR).type.list_size)
        if any(name not in schema.names or schema.field(name).type != had.field(name).type for name in had.names):
            self._create_table(size)
            self.append(pa.Table.from_batches([batch]) for batch in old.search().limit(None).to_batches())
        elif added := [field for field in schema if field.name not in had.names]:
            old.add_columns(added)

    def delete(self, keys: Iterable[str]) -> int:
        """Gives how many of those documents it had."""
        count = 0
        with worded(self.folder):
            for where in with_keys(keys):
                if found := self.table.count_rows(f"{where} AND position = 0"):
                    self.changed += self.table.delete(where).num_deleted_rows
                    count, self.deleted = count + found, True
        return count

    def append(self, tables: Iterable[pa.Table]) -> None:
        """A `RowMaker`'s rows, of documents that it does not have."""
        schema = self.table.schema
        waiting = schema.empty_table()
        for rows in tables:
            waiting = pa.concat_tables([waiting, conformed(rows, schema)])
            while len(waiting) >= _BATCH:
                self._add(waiting.slice(0, _BATCH))
                waiting = waiting.slice(_BATCH)
        if len(waiting):
            self._add(waiting)

    def _add(self, rows: pa.Table) -> None:
        with worded(self.folder):
            self.table.add(rows, write_parallelism=1)
        self.changed += len(rows)
        self.manifest = replace(self.manifest, last_row=max(self.manifest.last_row, pc.max(rows["row"]).as_py()))

    def _optimize(self, compaction: Mapping[str, Any]) -> None:
        """Puts new rows in the indexes, and removes every version but the latest and those with tags."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"optimize\(cleanup_older_than")
            self.table.optimize(cleanup_older_than=timedelta(0), delete_unverified=True, compaction_options=compaction)

    def _compact(self, manifest: Manifest) -> Manifest:
        """Erases deleted rows, joins small files, and builds the indexes of keys and terms anew.

        The vectors are clustered again only once their number has doubled or halved, or their index is in many parts.
        """
        from lancedb.index import FTS, BTree, IvfRq

        table, count = self.table, manifest.passages
        clusters_fit = count > EXACT and manifest.clustered / 2 < count < manifest.clustered * 2
        clusters_fit = clusters_fit and table.index_stats(f"{VECTOR}_idx").num_indices < MOST_SEGMENTS
        for index in table.list_indices():
            if not (clusters_fit and index.columns == [VECTOR]):
                table.drop_index(index.name)
        self._optimize(_COMPACT)
        table.create_index("key", config=BTree())
        as_they_are = dict.fromkeys(["lower_case", "stem", "remove_stop_words", "ascii_folding"], False)
        table.create_index("terms", config=FTS(base_tokenizer="whitespace", max_token_length=None, **as_they_are))
        if count > EXACT and not clusters_fit:
            table.create_index(VECTOR, config=IvfRq("dot", max(count // CLUSTER, 1), max_iterations=10))
        clustered = manifest.clustered if clusters_fit else count if count > EXACT else 0
        with atomic_write(file := self.folder / STATISTICS / f"{uuid.uuid4().hex[:12]}.arrow") as draft:
            draft.write_bytes(measure(table))
        return replace(manifest, clustered=clustered, statistics=file.name, backlog=Backlog())

    def _counted(self) -> Manifest:
        backlog = self.manifest.backlog
        deletion = backlog.first_deletion or (time.time() if self.deleted else None)
        return replace(
            self.manifest,
            version=(self.base.version if self.base else 0) + 1,
            documents=self.table.count_rows("position = 0"),
            passages=self.table.count_rows(),
            backlog=Backlog(backlog.writes + 1, backlog.passages + self.changed, deletion) if self.changed else backlog,
        )

    def publish(self, notes: Mapping[str, Any] | None = None, compact: bool = False) -> Manifest:
        """Make it the version that readers see. If it is compacted, as asked or when due, the earlier ones go."""
        self._require_base()
        with worded(self.folder):
            manifest, table = self._counted(), self.table
            if compact := compact or manifest.needs_compaction or not table.list_indices():
                manifest = self._compact(manifest)
            manifest = replace(manifest, table_version=table.version, notes=dict(notes or manifest.notes))
            if (tag := f"v{table.version}") not in table.tags.list():
                table.tags.create(tag, table.version)
        self._flush()
        self._require_base()
        manifest.write(self.folder)
        with worded(self.folder):
            for other in table.tags.list().keys() - {tag}:
                table.tags.delete(other)
            if compact:
                self._optimize(_LEAVE)
        _remove_unnamed(self.folder, [manifest])
        return manifest

    def _flush(self) -> None:
        """So that a power cut cannot leave a manifest without its files."""
        if isinstance(self.folder, Path):
            for file in sizes(self.folder / TABLES):
                with file.open("rb") as stream:
                    os.fsync(stream.fileno())

    def _require_base(self) -> None:
        if read_manifest(self.folder) != self.base:
            raise UserError(f"Another command changed {self.folder} meanwhile, so nothing was written; try again.")
