"""How workers cut an input on a store into parts, and read a part's rows.

A Parquet file's footer tells where its rows are. A file of any other format must be parsed from its start, so one
worker does that and stages its chunks for them all.
"""

import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa

from semcomp.io.atomic import atomic_write
from semcomp.io.paths import AnyPath
from semcomp.io.shards import read_shard, write_arrow
from semcomp_platform.batch.inputs.reading import Reader
from semcomp_platform.data.tables.columns import CHUNK_CHARACTERS, CHUNK_ROWS
from semcomp_platform.data.tables.faults import BadRow, refusing
from semcomp_platform.data.tables.layout import TableFile
from semcomp_platform.data.tables.parquet import row_groups
from semcomp_platform.data.tables.spans import ParquetCursor, RowSpan
from semcomp_platform.data.tables.union import ColumnUnion


class Chunk(NamedTuple):
    source: AnyPath
    staged: AnyPath
    rows: int
    bytes: int


class Survey(NamedTuple):
    """Of one file. `bad` has a line for each row that could not be read."""

    schema: pa.Schema
    rows: int
    largest_group: int = 0
    chunks: Sequence[Chunk] = ()
    bad: AnyPath | None = None

    def bad_rows(self) -> Iterator[BadRow]:
        if self.bad:
            with self.bad.open("rb") as lines:
                yield from (BadRow(*json.loads(line)) for line in lines)


def read_footer(reader: Reader, table: TableFile) -> Survey:
    (empty,) = reader.of_file(table._replace(groups=range(0)), refusing(table.path))
    groups = row_groups(table.path)
    return Survey(empty.schema.remove_metadata(), sum(groups), max(groups, default=0))


def stage_file(reader: Reader, scratch: AnyPath, file: tuple[int, TableFile]) -> Survey:
    (index, table), chunks, bad = file, list[Chunk](), None
    with tempfile.TemporaryFile("w+") as held:
        for chunk in reader.of_file(table, lambda row: print(json.dumps(row), file=held)):
            write_arrow(chunk, staged := scratch / f"{index}-{len(chunks)}.arrow")
            chunks.append(Chunk(table.path, staged, len(chunk), chunk.nbytes))
        if held.tell():
            held.seek(0)
            with atomic_write(bad := scratch / f"{index}.jsonl") as draft, draft.open("w") as stream:
                stream.writelines(held)
    return Survey(chunk.schema.remove_metadata(), sum(part.rows for part in chunks), 0, chunks, bad)


def joined(chunks: Sequence[Chunk]) -> list[list[Chunk]]:
    """Small files share a part."""
    parts, rows, size = list[list[Chunk]](), 0, 0
    for chunk in chunks:
        rows, size = rows + chunk.rows, size + chunk.bytes
        if not parts or rows > CHUNK_ROWS or size > CHUNK_CHARACTERS:
            parts.append([])
            rows, size = chunk.rows, chunk.bytes
        parts[-1].append(chunk)
    return parts


Part = Sequence[RowSpan | Chunk]


@dataclass
class PartReader:
    reader: Reader
    union: ColumnUnion

    @cached_property
    def _cursor(self) -> ParquetCursor:
        return ParquetCursor(self.reader.wanted)

    def __call__(self, part: Part) -> pa.Table:
        chunks = [pa.Table.from_batches([], self.union.schema)]
        for piece in part:
            if isinstance(piece, Chunk):
                chunks.append(self.union.conformed(read_shard(piece.staged), piece.source))
            else:
                chunks += (self.union.conformed(chunk, piece.file.path) for chunk in self._cursor.read(piece))
        return self.reader.checked(pa.concat_tables(chunks).combine_chunks())
