"""Resuming an output that has some of its parts. An earlier release may have parsed their input differently."""

import logging
from collections.abc import Container

import pyarrow as pa

from semcomp.errors import UserError
from semcomp.io.parts import PASSAGE_INDEX, Record, first_passages, part_name, read_part, read_schema
from semcomp.io.paths import AnyPath

log = logging.getLogger(__name__)


class Outdated(UserError):
    """None of the parts can be kept. Its message is the end of a sentence about them."""


def _is_comparable(kind: pa.DataType) -> bool:
    """Not floats, for NaN equals nothing."""
    kinds = pa.types.is_string, pa.types.is_large_string, pa.types.is_integer, pa.types.is_date
    return any(is_kind(kind) for is_kind in kinds)


def _cast(values: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray:
    if values.type == field.type:
        return values
    try:
        cast = values.cast(field.type)
        # A cast that succeeds keeps the value, except one that parses text, as from 007 to 7.
        if not pa.types.is_large_string(values.type) or cast.cast(values.type).equals(values):
            return cast
    except pa.ArrowException:
        pass
    raise Outdated(f"hold the column {field.name!r} as {field.type}, which changes its values")


def in_types(chunk: pa.Table, schema: pa.Schema | None) -> pa.Table:
    """The chunk, cast to the column types of the finished parts if there are any."""
    if schema is None:
        return chunk
    if set(chunk.column_names) != set(schema.names):
        raise Outdated("have other columns than the input")
    return pa.Table.from_arrays([_cast(chunk[field.name], field) for field in schema], schema=schema)


def holds(file: AnyPath, chunk: pa.Table, passages: bool) -> bool:
    """Whether the part was made from these rows."""
    names = [field.name for field in chunk.schema if _is_comparable(field.type)]
    part = read_part(file, [*names, PASSAGE_INDEX] if passages else names)
    if passages:
        part = first_passages(part)
    return all(part[name].equals(chunk[name]) for name in names)


class FinishedParts:
    """New parts must continue these: with the next rows, and in columns of the same types.

    `added` names the columns that a part has beyond the input's.
    """

    def __init__(
        self, output: AnyPath, records: dict[int, Record], added: Container[str], passages: bool = False
    ) -> None:
        self.output, self.records, self.passages = output, records, passages
        self.files = {int(file.name.split("-")[1]): file for file in output.glob("part-*")}
        self.schema: pa.Schema | None = None
        if self.files:
            schema = read_schema(next(iter(self.files.values())))
            self.schema = pa.schema(field for field in schema if field.name not in added)

    def keep(self, index: int, chunk: pa.Table) -> bool:
        """Whether the chunk's part is there. One that holds other rows is removed."""
        if index in self.files and not holds(self.files[index], chunk, self.passages):
            self.files.pop(index).unlink()
        return index in self.files

    def require_count(self, count: int) -> None:
        if any(file.name != part_name(index, count) for index, file in self.files.items()):
            raise Outdated(f"are not of the {count:,} that the input gives")

    def discard(self, cause: Outdated) -> None:
        log.warning(f"The parts in {self.output} {cause}, so they are made again.")
        while self.files:
            self.files.popitem()[1].unlink()
        self.schema = None
