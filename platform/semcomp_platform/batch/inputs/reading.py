"""The input's rows, a part's worth at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa

from semcomp.errors import UserError
from semcomp.io.files import MAX_LINE, TOO_LONG, decoded_lines, suffix_of
from semcomp.io.parts import added_columns, part_name
from semcomp.io.paths import AnyPath, sizes
from semcomp_platform.data.tables import read_arrow, strings
from semcomp_platform.data.tables.columns import CHUNK_CHARACTERS, CHUNK_ROWS
from semcomp_platform.data.tables.faults import BadRow, OnBadRow
from semcomp_platform.data.tables.formats import require_text
from semcomp_platform.data.tables.layout import TableFile, TableSet, find_tables
from semcomp_platform.data.tables.listing import is_glob, matches, root_of
from semcomp_platform.data.tables.reading import naming, read_file


def writes_into(path: AnyPath, output: AnyPath) -> bool:
    """Whether a glob would take the output's parts for input."""
    if not is_glob(path) or (root := root_of(path)) not in (output, *output.parents):
        return False
    return matches((output / part_name(0, 1)).relative_to(root).parts, path.relative_to(root).parts)


def input_files(layout: TableSet) -> list[Any]:
    """Those whose contents an output is known by."""
    return [*{table.path for table in layout.tables}.union(sizes(layout.source) if layout.source.is_dir() else ())]


@dataclass(frozen=True)
class Reader:
    """Of a table that has text in the `wanted` columns, and none of those that are to be `added`; or else of lines."""

    path: Any
    wanted: Mapping[str, str]
    added: Sequence[str]
    encoding: str

    def checked(self, chunk: pa.Table) -> pa.Table:
        for name in self.added:
            if name in chunk.column_names:
                raise UserError(f"{self.path} has a column named {name!r} already; rename or remove it.")
        for name in self.wanted:
            strings(chunk[:1], name, self.path)
        return chunk.replace_schema_metadata()

    def chunks(self, on_bad: OnBadRow) -> Iterator[pa.Table]:
        """At least one chunk. The same file gives the same chunks every time, which is what lets a job go on."""
        if self.wanted:
            return map(self.checked, read_arrow(self.path, self.wanted, self.encoding, on_bad))
        (layout := find_tables(self.path, whole=True)).announce()
        return _lines(layout, self.encoding, on_bad)

    def of_file(self, table: TableFile, on_bad: OnBadRow) -> Iterator[pa.Table]:
        """As if there were no other."""
        if self.wanted:
            return read_file(table, self.wanted, self.encoding, on_bad)
        return _lines(TableSet(table.path, table.path.parent, [table]), self.encoding, on_bad)


def text_reader(layout: TableSet, column: str | None, encoding: str, title: str | None, passages: bool) -> Reader:
    wanted = {column or "text": "--column"} | ({title: "--title"} if title else {})
    if column is None and all(suffix_of(table.path) in ("", ".txt", ".text") for table in layout.tables):
        if title:
            cause = f"{layout.source} is read as lines, which have no titles"
            raise UserError(f"{cause}; name its column of texts with --column.")
        wanted = {}
    return Reader(layout.source, wanted, added_columns(passages), encoding)


def _texts(layout: TableSet, encoding: str, on_bad: OnBadRow) -> Iterator[str | None]:
    before = 0
    for table in layout.tables:
        require_text(table.path)
        report = naming(layout.name(table), before, on_bad) if len(layout.tables) > 1 else on_bad
        for number, line in enumerate(decoded_lines(table.path, encoding), 1):
            if len(line) > MAX_LINE:
                report(BadRow(number, number, TOO_LONG))
            yield line.removesuffix("\n") if len(line) <= MAX_LINE else None
            before += 1


def _table(texts: list[str | None]) -> pa.Table:
    """By way of polars, for `pa.array` would import pandas."""
    return pl.DataFrame({"text": texts}, {"text": pl.String}).to_arrow()


def _lines(layout: TableSet, encoding: str, on_bad: OnBadRow) -> Iterator[pa.Table]:
    texts: list[str | None] = []
    size = 0
    for text in _texts(layout, encoding, on_bad):
        if len(texts) == CHUNK_ROWS or size > CHUNK_CHARACTERS:
            yield _table(texts)
            texts, size = [], 0
        texts.append(text)
        size += len(text or "") + 1
    yield _table(texts)
