"""The rows of a table's file, or of all the files of a folder or a glob, in chunks."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow as pa

from semcomp.errors import UserError
from semcomp.io.files import suffix_of
from semcomp_platform.data.tables.columns import CHUNK_CHARACTERS, CHUNK_ROWS, find_column
from semcomp_platform.data.tables.delimited import read_delimited
from semcomp_platform.data.tables.excel import read_excel
from semcomp_platform.data.tables.fasttext import read_fasttext
from semcomp_platform.data.tables.faults import BadRow, OnBadRow, dedupe_logs, refusing
from semcomp_platform.data.tables.formats import DELIMITED, EXCEL, JSON, PARQUET, is_fasttext, require_named_rightly
from semcomp_platform.data.tables.json_records import read_json
from semcomp_platform.data.tables.layout import TableFile, TableSet, find_tables
from semcomp_platform.data.tables.parquet import evenly, read_parquet
from semcomp_platform.data.tables.union import ColumnUnion

_READERS: dict[str, Callable[..., Iterator[pa.Table]]] = {
    **dict.fromkeys(DELIMITED, read_delimited),
    **dict.fromkeys(JSON, read_json),
    **dict.fromkeys(PARQUET, read_parquet),
    **dict.fromkeys(EXCEL, read_excel),
}


def read_file(
    table: TableFile, wanted: Mapping[str, str], encoding: str = "utf-8", on_bad: OnBadRow | None = None
) -> Iterator[pa.Table]:
    """One or more chunks of one schema, with the columns of the file's partition last."""
    path, keys = table.path, [key for key, _ in table.partition]
    require_named_rightly(path)
    inside = {column: flag for column, flag in wanted.items() if not find_column(keys, column, path)}
    read = read_fasttext if is_fasttext(path) else _READERS[suffix_of(path)]
    read = read if table.groups is None else partial(read_parquet, groups=table.groups)
    try:
        for chunk in read(path, inside or wanted, encoding, on_bad or refusing(path)):
            for key, value in table.partition:
                if key not in chunk.column_names:
                    chunk = chunk.append_column(key, pa.repeat(value, len(chunk)))
            yield chunk
    except (pl.exceptions.PolarsError, pa.ArrowException, OSError) as error:
        cause = str(error).splitlines()[0][:200]
        raise UserError(f"{path} cannot be read as a table ({cause}); mend it or save it again.") from None


def naming(file: str, before: int, on_bad: OnBadRow) -> OnBadRow:
    """For one of several files, whose rows follow the `before` of the others."""
    return lambda bad: on_bad(BadRow(before + bad.row, bad.line, f"{bad.cause.removesuffix('.')} (in {file})."))


def _read_together(
    layout: TableSet, wanted: Mapping[str, str], encoding: str, on_bad: OnBadRow | None
) -> Iterator[pa.Table]:
    union = ColumnUnion(wanted)
    for table in layout.tables:
        union.add(next(read_file(table, wanted, encoding, on_bad and (lambda bad: None))).schema, table.path)
    rows = 0
    for table in layout.tables:
        for chunk in read_file(table, wanted, encoding, on_bad and naming(layout.name(table), rows, on_bad)):
            rows += len(chunk)
            yield union.conformed(chunk, table.path)


def _joined(chunks: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Small files share a chunk."""
    held = next(chunks)
    for chunk in chunks:
        if len(held) + len(chunk) <= CHUNK_ROWS and held.nbytes + chunk.nbytes <= CHUNK_CHARACTERS:
            held = pa.concat_tables([held, chunk])
        else:
            yield held
            held = chunk
    yield held


def read_arrow(
    source: Path, wanted: Mapping[str, str], encoding: str = "utf-8", on_bad: OnBadRow | None = None
) -> Iterator[pa.Table]:
    """`read_table`, with each column in the Arrow type that it was stored in."""
    if source.is_file():
        yield from read_file(TableFile(source), wanted, encoding, on_bad)
        return
    (layout := find_tables(source, whole=True)).announce()
    if len(layout.tables) == 1:
        yield from read_file(layout.tables[0], wanted, encoding, on_bad)
        return
    with dedupe_logs():
        chunks = _read_together(layout, wanted, encoding, on_bad)
        yield from evenly(chunks) if layout.is_parquet else _joined(chunks)
