"""A job's input. One on the driver's disk is split by the driver, and staged for the workers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

from semcomp.io.files import digest
from semcomp.io.parts import Record, part_name
from semcomp.io.paths import AnyPath
from semcomp.io.shards import write_arrow
from semcomp_platform.batch.bad_rows import BadRows
from semcomp_platform.batch.inputs.reading import Reader, input_files
from semcomp_platform.batch.parts import MakePart
from semcomp_platform.batch.resuming import FinishedParts, Outdated, in_types
from semcomp_platform.data.tables.layout import TableSet, find_tables


class Plan(NamedTuple):
    """The input's size, and the `work` that makes a task's parts and gives their records by index.

    `staged_bytes` is the size of the tasks' rows, if each task has them in a file of its own, and so threads may share
    the `work`.
    """

    rows: int
    parts: int
    work: Callable[[Any], dict[int, Record]]
    tasks: Sequence[Any]
    staged_bytes: int | None = None


class Input(Protocol):
    layout: TableSet

    def digest(self) -> str:
        """The same for the same files, wherever they are."""

    def column_names(self, reader: Reader) -> list[str]: ...

    def plan(self, reader: Reader, work: MakePart, finished: FinishedParts, bad: BadRows, scratch: AnyPath) -> Plan:
        """For the parts that are missing, once `finished` has lost any that cannot be kept."""

    def require_unchanged(self) -> None: ...


def _make_staged(work: MakePart, task: tuple[int, AnyPath, AnyPath]) -> dict[int, Record]:
    index, staged, target = task
    return {index: work((staged, target))}


class LocalInput:
    def __init__(self, path: AnyPath) -> None:
        self.layout = find_tables(path, whole=True)

    def digest(self) -> str:
        return digest(input_files(self.layout))

    def column_names(self, reader: Reader) -> list[str]:
        return next(reader.chunks(lambda bad: None)).column_names

    def plan(self, reader: Reader, work: MakePart, finished: FinishedParts, bad: BadRows, scratch: AnyPath) -> Plan:
        staged, rows, count, size = dict[int, AnyPath](), 0, 0, 0
        try:
            for index, chunk in enumerate(reader.chunks(bad.unreadable)):
                rows, count = rows + len(chunk), index + 1
                if not finished.keep(index, chunk := in_types(chunk, finished.schema)):
                    staged[index] = scratch / f"{index}.arrow"
                    size += write_arrow(chunk, staged[index])
            finished.require_count(count)
        except Outdated as cause:
            finished.discard(cause)
            bad.clear()
            return self.plan(reader, work, finished, bad, scratch)
        bad.require_few(rows)
        tasks = [(index, file, finished.output / part_name(index, count)) for index, file in staged.items()]
        return Plan(rows, count, partial(_make_staged, work), tasks, size)

    def require_unchanged(self) -> None:
        """The workers read what was staged, so a later change does no harm."""
