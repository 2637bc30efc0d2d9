"""The input's rows, a part's worth at a time."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import pyarrow as pa

from semcomp.errors import UserError
from semcomp.io.embeddings import added_columns, part_name
from semcomp.io.files import flaw, raw_lines, suffix_of
from semcomp.io.paths import AnyPath, sizes
from semcomp_platform.data.tables import read_arrow, strings
from semcomp_platform.data.tables.columns import CHUNK_CHARACTERS, CHUNK_ROWS
from semcomp_platform.data.tables.faults import OnBadRow
from semcomp_platform.data.tables.formats import require_text
from semcomp_platform.data.tables.layout import Layout, find_tables
from semcomp_platform.data.tables.listing import is_glob, matches, root_of


def input_files(path: Path) -> list[Path]:
    """Those whose contents an output is known by."""
    tables = {table.path for table in find_tables(path, whole=True).tables}
    return [*tables.union(sizes(path) if path.is_dir() else ())]


def writes_into(path: Path, output: AnyPath) -> bool:
    """Whether a glob would take the output's parts for input."""
    if not is_glob(path) or not isinstance(output, Path) or not output.is_relative_to(root := root_of(path)):
        return False
    return matches((output / part_name(0, 1)).relative_to(root).parts, path.relative_to(root).parts)


def is_lines(path: Path, column: str | None) -> bool:
    tables = find_tables(path, whole=True).tables
    return column is None and all(suffix_of(table.path) in ("", ".txt", ".text") for table in tables)


def read_chunks(
    path: Path, column: str | None, encoding: str, on_bad: OnBadRow, title: str | None = None, passages: bool = False
) -> Iterator[pa.Table]:
    """At least one chunk. The same file gives the same chunks every time, which is what lets a job go on."""
    if is_lines(path, column):
        if title:
            raise UserError(f"{path} is read as lines, which have no titles; name its column of texts with --column.")
        (layout := find_tables(path, whole=True)).announce()
        yield from _lines(layout, encoding, on_bad)
        return
    wanted = {column or "text": "--column"} | ({title: "--title"} if title else {})
    yield from table_chunks(path, wanted, added_columns(passages), encoding, on_bad)


def table_chunks(
    path: Path, wanted: Mapping[str, str], added: Iterable[str], encoding: str, on_bad: OnBadRow
) -> Iterator[pa.Table]:
    """Of a table that has text in the `wanted` columns, and none of those that are to be `added`."""
    for chunk in read_arrow(path, wanted, encoding, on_bad):
        for name in added:
            if name in chunk.column_names:
                raise UserError(f"{path} has a column named {name!r} already; rename or remove it.")
        for name in wanted:
            strings(chunk[:1], name, path)
        yield chunk.replace_schema_metadata()


def _checked(layout: Layout, encoding: str) -> Iterator[tuple[str, str | None]]:
    """Each line, and its flaw if it has one."""
    for table in layout.tables:
        require_text(table.path)
        for number, line in enumerate(raw_lines(table.path, encoding), 1):
            if (cause := flaw(line, encoding)) and len(layout.tables) > 1:
                cause = f"{cause.removesuffix('.')} (it is line {number} of {layout.name(table)})."
            yield line, cause


def _lines(layout: Layout, encoding: str, on_bad: OnBadRow) -> Iterator[pa.Table]:
    """A line that cannot be read is a row with a null text, for its place is all that a line is known by."""
    texts: list[str | None] = []
    size = 0
    for number, (line, cause) in enumerate(_checked(layout, encoding), 1):
        if len(texts) == CHUNK_ROWS or size > CHUNK_CHARACTERS:
            yield pa.table({"text": pa.array(texts, pa.large_string())})
            texts, size = [], 0
        if cause:
            on_bad(number, cause)
        texts.append(None if cause else line.removesuffix("\n"))
        size += len(line)
    yield pa.table({"text": pa.array(texts, pa.large_string())})
