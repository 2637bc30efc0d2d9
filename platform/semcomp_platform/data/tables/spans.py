"""Ranges of files' rows, which workers read for themselves."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from typing import Any, NamedTuple

import pyarrow as pa

from semcomp.errors import UserError
from semcomp_platform.data.tables.layout import TableFile
from semcomp_platform.data.tables.parquet import row_groups
from semcomp_platform.data.tables.reading import read_file


class RowSpan(NamedTuple):
    file: Any
    start: int
    stop: int


def even_spans(files: Iterable[tuple[Any, int]], size: int) -> list[list[RowSpan]]:
    """From each file and its number of rows, their parts. All have `size` rows but the last."""
    parts: list[list[RowSpan]] = []
    room = 0
    for file, rows in files:
        start = 0
        while start < rows:
            if not room:
                parts.append([])
                room = size
            parts[-1].append(RowSpan(file, start, stop := min(rows, start + room)))
            start, room = stop, room - (stop - start)
    return parts


class ParquetCursor:
    """A row group can be read only from its start, so one that is open serves for any later rows of it."""

    def __init__(self, wanted: Mapping[str, str]) -> None:
        self.wanted = wanted
        self._path = None

    def _seek(self, table: TableFile, row: int) -> None:
        if other := table.path != self._path:
            self._path, self._starts = table.path, [0, *accumulate(row_groups(table.path))]
        group = bisect_right(self._starts, row) - 1
        if other or row < self._position or self._position + len(self._chunk) < self._starts[group]:
            self._chunks = read_file(table._replace(groups=range(group, len(self._starts) - 1)), self.wanted)
            self._position: int = self._starts[group]
            self._chunk: pa.Table = next(self._chunks)

    def read(self, span: RowSpan) -> Iterator[pa.Table]:
        """The span's `file` is a `TableFile`."""
        self._seek(span.file, span.start)
        while True:
            if span.start < (end := self._position + len(self._chunk)):
                yield self._chunk[max(span.start - self._position, 0) : span.stop - self._position]
            if span.stop <= end:
                return
            if (chunk := next(self._chunks, None)) is None:
                raise UserError(f"{self._path} has fewer rows than it had; give the command again once it is whole.")
            self._position, self._chunk = end, chunk
