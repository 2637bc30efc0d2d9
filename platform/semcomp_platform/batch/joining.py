"""Joining the parts of a table into one file, a part at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from semcomp.errors import UserError
from semcomp.io.atomic import atomic_write, remove_drafts
from semcomp.io.parts import part_name, read_part, read_schema
from semcomp.io.paths import AnyPath
from semcomp_platform.data.spreadsheets import write_delimited

SEPARATORS = {".csv": ",", ".tsv": "\t"}
SUFFIXES = (*SEPARATORS, ".parquet")
BETWEEN_LABELS = "|"


def is_one_file(out: AnyPath, flag: str) -> bool:
    """As opposed to a folder of parts. A suffix that cannot be written is refused."""
    if (suffix := PurePath(out.name).suffix.lower()) and suffix not in SUFFIXES and not out.is_dir():
        remedy = f"end {flag} in {', '.join(SUFFIXES)}, or in no suffix for a folder"
        raise UserError(f"The table cannot be written as {suffix}; {remedy}.")
    return suffix in SUFFIXES


def read_parts(folder: AnyPath, count: int) -> Iterator[pa.Table]:
    names = read_schema(folder / part_name(0, count)).names
    for index in range(count):
        yield read_part(folder / part_name(index, count), names).replace_schema_metadata()


def _lists_joined(part: pa.Table, added: Sequence[str]) -> pa.Table:
    for name in added:
        if pa.types.is_list(part[name].type):
            joined = pc.binary_join(part[name].cast(pa.list_(pa.string())), BETWEEN_LABELS)
            part = part.set_column(part.column_names.index(name), name, joined)
    return part


def _write_parquet(parts: Iterator[pa.Table], file: Path) -> None:
    first = next(parts)
    with pq.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for part in parts:
            writer.write_table(part)


def write_joined(parts: Iterator[pa.Table], target: AnyPath, added: Sequence[str]) -> None:
    """In the format that the name's suffix tells. The caller must be the only writer of `target`."""
    if isinstance(target, Path):
        remove_drafts(target)
    with atomic_write(target) as draft:
        if separator := SEPARATORS.get(Path(target.name).suffix.lower()):
            write_delimited((_lists_joined(part, added) for part in parts), draft, separator)
        else:
            _write_parquet(parts, draft)
