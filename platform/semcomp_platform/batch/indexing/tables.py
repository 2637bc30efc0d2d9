"""A table as an index's source. The driver reads it a chunk at a time, and stages the rows that have changed."""

import json
import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import pyarrow as pa

from semcomp.errors import UserError
from semcomp.io.paths import AnyPath
from semcomp.readers import VERSION, read_row
from semcomp.search.stored.layout import Layout, conformed, key_of
from semcomp.search.stored.rows import Record
from semcomp_platform.batch.bad_rows import MOST_UNREAD
from semcomp_platform.batch.indexing.changes import Changes, Digests, digest_of, require_within_limit
from semcomp_platform.batch.indexing.staging import PART_PASSAGES, in_groups, stage
from semcomp_platform.data.tables import find_column, read_arrow, strings
from semcomp_platform.data.tables.faults import BadRow, refusing

ID = "id"
_as_json = json.JSONEncoder(default=str, sort_keys=True).encode

log = logging.getLogger(__name__)


def _values(column: pa.ChunkedArray) -> list[Any]:
    """7.0 is 7 and NaN is null, for pandas makes floats of a column of integers once one is missing."""
    if not pa.types.is_floating(column.type):
        return column.to_pylist()
    return [None if one is None or one != one else int(one) if one % 1 == 0 else one for one in column.to_pylist()]


class TableSource:
    """`options` has any `column`, `title`, `id` and `encoding` that the user named. A `title` or `id` of "" is none."""

    def __init__(self, path: Any, options: Mapping[str, Any]) -> None:
        self.path, self.bad = path, dict[int, BadRow]()
        text, title, key = options.get("column") or "text", options.get("title"), options.get("id")
        wanted = {text: "--column"} | {name: flag for name, flag in ((title, "--title"), (key, "--id")) if name}
        chunks = read_arrow(path, wanted, options.get("encoding") or "utf-8", self._unreadable)
        schema = (first := next(chunks)).schema
        self.chunks = chain([first], chunks)

        def found(name: str | None, *usual: str) -> str | None:
            choices = usual if name is None else [name] if name else []
            return next(filter(None, (find_column(schema.names, one, path) for one in choices)), None)

        self.text, self.id = found(text) or text, found(key, ID, "_id")
        self.title = None if (title := found(title, "title")) == self.text else title
        self.adds_id = ID not in schema.names and not (key and self.id) and self.id in (None, "_id")
        if self.adds_id:
            schema = schema.insert(0, pa.field(ID, pa.string()))
        self.layout = Layout(schema, ID if self.adds_id else self.id or ID, self.text, self.title)
        self._rules = _as_json([VERSION, self.text, self.title])
        self._rows: dict[str, int] = {}
        self._copies = Counter[str]()

    def _unreadable(self, bad: BadRow) -> None:
        self.bad[bad.row] = bad

    def _digests(self, chunk: pa.Table) -> Iterator[str]:
        """Neither the columns' order counts, nor one that is empty in the row."""
        names = chunk.column_names
        for cells in zip(*map(_values, chunk.columns), strict=True):
            row = {name: cell for name, cell in zip(names, cells, strict=True) if cell is not None and cell != ""}
            yield digest_of(self._rules, _as_json(row).encode())

    def _ids(self, chunk: pa.Table) -> list[str | None]:
        if self.id is None:
            return [None] * len(chunk)
        if pa.types.is_nested(kind := chunk[self.id].type):
            raise UserError(f"The column {self.id!r} of {self.path} holds {kind}; name one of ids with --id.")
        return [key if one is not None and (key := key_of(one)).strip() else None for one in _values(chunk[self.id])]

    def _key(self, given: str | None, title: str | None, text: str | None, row: int) -> str:
        """A row with no id goes by its title and text, so that it stays the same document wherever it moves."""
        if given is None:
            self._copies[key := digest_of("", _as_json([title, text]).encode())] += 1
            return key if self._copies[key] == 1 else f"{key}-{self._copies[key]}"
        if (first := self._rows.setdefault(given, row)) != row:
            raise UserError(
                f"{self.path} has the {self.id} {given[:60]!r} in rows {first:,} and {row:,}; give each row its own, "
                "name another column with --id, or give --id '' for rows to go by their text."
            )
        return given

    def _changed(self, chunk: pa.Table, before: int, indexed: Digests, changes: Changes) -> Iterator[Record]:
        titles = strings(chunk, self.title, self.path) if self.title else [None] * len(chunk)
        rows = zip(self._ids(chunk), titles, strings(chunk, self.text, self.path), self._digests(chunk), strict=True)
        for row, (given, title, text, digest) in enumerate(rows, before + 1):
            if bad := self.bad.get(row):
                changes.skipped.append({"row": row, "reason": f"on line {bad.line:,} {bad.cause}"})
            elif indexed.get(key := self._key(given, title, text, row)) == digest:
                changes.unchanged.add(key)
            elif (document := read_row(title, text)).chunks:
                changes.written.add(key)
                yield Record(key, row, digest, document)
            else:
                changes.skipped.append({"row": row, "reason": "is blank"})

    def changes(self, indexed: Digests, notes: Mapping[str, Any], staging: AnyPath) -> Changes:
        changes, before = Changes(self.layout), 0
        stored = pa.schema(map(self.layout.schema.field, self.layout.stored))
        for chunk in self.chunks:
            require_within_limit(before + len(chunk), self.path)
            records = self._changed(chunk, before, indexed, changes)
            for group in in_groups(((one, len(one.document.chunks)) for one in records), PART_PASSAGES):
                columns = conformed(chunk, stored).take([one.row - before - 1 for one in group])
                if self.adds_id:
                    columns = columns.set_column(0, ID, pa.array([one.key for one in group]))
                changes.parts.append(stage(group, columns, staging))
            before += len(chunk)
        if changes.written and self._copies:
            log.info(
                f"Rows with no id ({self._copies.total():,}) go by their text, so an edit is one removed and one added."
            )
        # An unreadable row has no id, so its document cannot be told from one that was removed.
        newly_bad = len(self.bad) > notes.get("bad_rows", 0) and changes.removed(indexed)
        if newly_bad or len(self.bad) > MOST_UNREAD * before:
            refusing(self.path)(next(iter(self.bad.values())))
        changes.notes = {"bad_rows": len(self.bad)}
        return changes
