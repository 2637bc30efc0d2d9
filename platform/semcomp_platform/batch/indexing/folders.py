"""A folder of documents as an index's source. The driver lists it, and workers read what may have changed."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import pyarrow as pa

from semcomp.errors import UserError
from semcomp.io.atomic import atomic_write
from semcomp.io.paths import AnyPath
from semcomp.io.shards import read_shard, write_arrow
from semcomp.readers import VERSION, Entry, Listing, Unreadable, read_file
from semcomp.readers.files import kind_of
from semcomp.search.stored.layout import Layout
from semcomp.search.stored.rows import Record
from semcomp_platform.batch.indexing.changes import MOST_SHOWN, Changes, Digests, digest_of, require_within_limit
from semcomp_platform.batch.indexing.staging import PART_PASSAGES, Part, in_groups, stage
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import map_shards
from semcomp_platform.runtime.storage_checks import require_readable

FILES = ".files.arrow"
"""In an index, what was last found in each file. It only saves reading, so it belongs to no version."""
LAYOUT = Layout(pa.schema({"path": pa.string(), "title": pa.string()}), "path", None, "title")

ROW_BYTES, TASK_ROWS = 1000, 4096
"""Reading so much of a file is taken to cost what a table's row does; and a task has so many rows' worth."""
_HASHING = 0.05
"""The share of that cost for a file that has kept its size, and so most likely its bytes."""
_EMPTY = "is empty"

log = logging.getLogger(__name__)


class Found(NamedTuple):
    """In a file. It has no `digest` if its bytes could not be had, and an `error` if they gave no document."""

    path: str
    size: int
    stamp: str
    digest: str | None
    error: str = ""
    warning: str = ""


class _Task(NamedTuple):
    entry: Entry
    row: int
    indexed: str | None
    known: Found | None


@dataclass(frozen=True)
class _Read:
    encoding: str
    staging: AnyPath

    @property
    def rules(self) -> str:
        return f"{VERSION} {self.encoding} "

    def _one(self, task: _Task) -> tuple[Found, Record | None]:
        entry, row, indexed, known = task
        found = Found(entry.path, entry.size, self.rules + entry.stamp, None)
        try:
            found = found._replace(digest=(digest := digest_of(self.rules, data := entry.read_bytes())))
            if known and known.digest == digest and (known.error or digest == indexed):
                return known._replace(stamp=found.stamp), None
            if digest == indexed:
                return found, None
            if not data.strip():
                raise Unreadable(_EMPTY)
            document = read_file(data, entry.path, self.encoding)
        except Unreadable as error:
            return found._replace(error=str(error)), None
        return found._replace(warning=document.warning), Record(entry.path, row, digest, document)

    def __call__(self, tasks: Sequence[_Task]) -> tuple[list[Found], list[Part]]:
        results, parts = list(map(self._one, tasks)), []
        records = (record for _, record in results if record)
        for group in in_groups(((one, len(one.document.chunks)) for one in records), PART_PASSAGES):
            columns = {"path": [one.key for one in group], "title": [one.document.title or None for one in group]}
            parts.append(stage(group, pa.table(columns, LAYOUT.schema), self.staging))
        return [found for found, _ in results], parts


def _cost(task: _Task) -> float:
    return (1 + task.entry.size / ROW_BYTES) * (_HASHING if task.known and task.known.size == task.entry.size else 1)


def _first(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_SHOWN]) + (" and more" if len(names) > MOST_SHOWN else "")


class FolderSource:
    def __init__(self, cluster: Cluster, path: AnyPath, listing: Listing, encoding: str, out: AnyPath) -> None:
        require_within_limit(len(listing.files), path)
        self.cluster, self.listing, self.encoding, self.path, self.out = cluster, listing, encoding, path, out
        self.known: dict[str, Found] = {}
        with suppress(UserError, KeyError):
            rows = zip(*read_shard(out / FILES).select(Found._fields).to_pydict().values(), strict=True)
            self.known = {row[0]: Found(*row) for row in rows}
        self.found: dict[str, Found] = {}

    def _read(self, indexed: Digests, staging: AnyPath) -> list[Part]:
        read, tasks = _Read(self.encoding, staging), []
        for row, entry in enumerate(self.listing.files, 1):
            known = self.known.get(entry.path)
            untouched = known and known.digest and known.stamp == read.rules + entry.stamp
            if known and untouched and (known.error or known.digest == indexed.get(entry.path)):
                self.found[entry.path] = known
            else:
                tasks.append(_Task(entry, row, indexed.get(entry.path), known))
        if tasks and not self.cluster.private:
            require_readable(self.cluster, min((task.entry for task in tasks), key=lambda one: one.size).file, "SOURCE")
        groups, parts = list(in_groups(((task, _cost(task)) for task in tasks), TASK_ROWS)), []
        for found, staged in map_shards(self.cluster, read, groups, "Reading", rows=int(sum(map(_cost, tasks)))):
            self.found |= {one.path: one for one in found}
            parts += staged
        return parts

    def changes(self, indexed: Digests, notes: Mapping[str, Any], staging: AnyPath) -> Changes:
        changes, listing = Changes(LAYOUT, self._read(indexed, staging)), self.listing
        errors = dict(listing.refused)
        for path, found in sorted(self.found.items()):
            if found.error:
                errors[path] = found.error
            else:
                (changes.unchanged if found.digest == indexed.get(path) else changes.written).add(path)
            if found.warning:
                changes.incomplete.append({"path": path, "reason": found.warning})
        for path, reason in sorted((errors | listing.unlisted).items()):
            inside = [key for key in indexed if key.startswith(f"{path}/")] if path in listing.unlisted else [path]
            is_emptied = reason == _EMPTY and kind_of(path) not in ("PDF", "Word")
            changes.held.update(held := [key for key in inside if indexed.get(key) and not is_emptied])
            changes.skipped.append({"path": path, "reason": reason, "kept": bool(held)})
        if listing.others:
            kinds = Counter(PurePosixPath(path).suffix.lower() or "with no suffix" for path in listing.others)
            counted = [f"{count:,} {kind}" for kind, count in kinds.most_common()]
            log.info(f"Files of other kinds are left out: {_first(counted)}.")
        if ignored := [
            path
            for path in listing.ignored
            if not (PurePosixPath(path).name[0] in ".~" or self.path / path == self.out)
        ]:
            log.info(f"Copies, models and indexes are left out: {_first(ignored)}.")
        return changes

    def remember(self, always: bool) -> None:
        """Unless `always`, only if another file has been found unreadable, which need not be read again."""

        def errors(files: Mapping[str, Found]) -> set[tuple[str, str]]:
            return {(path, one.digest) for path, one in files.items() if one.error and one.digest}

        if always or errors(self.found) - errors(self.known):
            with atomic_write(self.out / FILES) as draft:
                columns = {name: [getattr(one, name) for one in self.found.values()] for name in Found._fields}
                write_arrow(pa.table(columns), draft)
