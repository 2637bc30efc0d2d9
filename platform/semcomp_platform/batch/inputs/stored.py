"""An input on a store. Workers hash, cut and read it, and the driver sees only its listing and what they report."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil

import pyarrow as pa

from semcomp.io.parts import Record, part_name
from semcomp.io.paths import AnyPath, RemotePath
from semcomp_platform.batch.bad_rows import BadRows
from semcomp_platform.batch.inputs.cutting import Part, PartReader, Survey, joined, read_footer, stage_file
from semcomp_platform.batch.inputs.local import Plan
from semcomp_platform.batch.inputs.reading import Reader, input_files
from semcomp_platform.batch.parts import MakePart
from semcomp_platform.batch.resuming import FinishedParts, Outdated, holds, in_types
from semcomp_platform.data.stored import StoredFiles
from semcomp_platform.data.tables.columns import CHUNK_ROWS
from semcomp_platform.data.tables.layout import TableFile, find_tables
from semcomp_platform.data.tables.reading import naming
from semcomp_platform.data.tables.spans import even_spans
from semcomp_platform.data.tables.union import ColumnUnion
from semcomp_platform.runtime.cluster import Cluster

ENOUGH_TASKS = 256
"""Each worker that has a part of a row group reads it from its start. With more parts than this, a task is several."""


@dataclass
class _Make:
    read: PartReader
    schema: pa.Schema | None
    work: MakePart
    scratch: AnyPath

    def __call__(self, task: Sequence[tuple[int, Part, AnyPath]]) -> dict[int, Record]:
        return {
            index: self.work.write(in_types(self.read(part), self.schema), self.scratch, target)
            for index, part, target in task
        }


def _mismatched(
    read: PartReader, schema: pa.Schema, passages: bool, task: Sequence[tuple[int, Part, AnyPath | None]]
) -> list[int]:
    chunks = ((index, in_types(read(part), schema), file) for index, part, file in task)
    return [index for index, chunk, file in chunks if file and not holds(file, chunk, passages)]


def _column_names(reader: Reader, parquet: bool, table: TableFile) -> list[str]:
    first = next(reader.of_file(table._replace(groups=range(0)) if parquet else table, lambda bad: None))
    return first.column_names


def _in_tasks(items: list, size: int) -> list[list]:
    return [items[start : start + size] for start in range(0, len(items), size)]


class StoredInput:
    def __init__(self, cluster: Cluster, path: RemotePath) -> None:
        self.layout = find_tables(path, whole=True)
        self.files = StoredFiles(cluster, path, input_files(self.layout))

    def digest(self) -> str:
        return self.files.digest()

    def require_unchanged(self) -> None:
        self.files.require_unchanged()

    def column_names(self, reader: Reader) -> list[str]:
        names = self.files.map(partial(_column_names, reader, self.layout.is_parquet), self.layout.tables, "Reading")
        return list(dict.fromkeys(name for of_file in names for name in of_file))

    def _report(self, surveys: Sequence[Survey], bad: BadRows) -> None:
        """In the words that a copy on a disk would get."""
        before = 0
        for table, survey in zip(self.layout.tables, surveys, strict=True):
            report = naming(self.layout.name(table), before, bad.unreadable) if len(surveys) > 1 else bad.unreadable
            for row in survey.bad_rows():
                report(row)
            before += survey.rows
        bad.require_few(before)

    def _cut(self, reader: Reader, scratch: AnyPath) -> tuple[list[Survey], Sequence[Part]]:
        tables = self.layout.tables
        if self.layout.is_parquet:
            surveys = self.files.map(partial(read_footer, reader), tables, "Reading")
            rows = [survey.rows for survey in surveys]
            return surveys, even_spans(zip(tables, rows, strict=True), CHUNK_ROWS) or [[]]
        surveys = self.files.map(partial(stage_file, reader, scratch), list(enumerate(tables)), "Reading")
        return surveys, joined([chunk for survey in surveys for chunk in survey.chunks])

    def _check(self, finished: FinishedParts, read: PartReader, parts: Sequence[Part], group: int) -> None:
        """Where the finished parts have other types than the input, all of its rows must fit those."""
        finished.require_count(len(parts))
        indices = sorted(finished.files) if finished.schema == read.union.schema else range(len(parts))
        tasks = _in_tasks([(index, parts[index], finished.files.get(index)) for index in indices], group)
        for found in self.files.map(partial(_mismatched, read, finished.schema, finished.passages), tasks, "Checking"):
            for index in found:
                finished.files.pop(index).unlink()

    def plan(self, reader: Reader, work: MakePart, finished: FinishedParts, bad: BadRows, scratch: AnyPath) -> Plan:
        self.layout.announce()
        (surveys, parts), union = self._cut(reader, scratch), ColumnUnion(reader.wanted)
        for table, survey in zip(self.layout.tables, surveys, strict=True):
            union.add(survey.schema, table.path)
        reader.checked(pa.Table.from_batches([], union.schema))
        self._report(surveys, bad)
        group = ceil(max(survey.largest_group for survey in surveys) / CHUNK_ROWS) or 1
        try:
            if finished.files:
                self._check(finished, PartReader(reader, union), parts, group)
        except Outdated as cause:
            finished.discard(cause)
        missing = [
            (index, part, finished.output / part_name(index, len(parts)))
            for index, part in enumerate(parts)
            if index not in finished.files
        ]
        make = _Make(PartReader(reader, union), finished.schema, work, scratch)
        tasks = _in_tasks(missing, min(group, ceil(len(missing) / ENOUGH_TASKS) or 1))
        return Plan(sum(survey.rows for survey in surveys), len(parts), make, tasks)
