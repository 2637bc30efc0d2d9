"""CSV and TSV, as people and spreadsheets save them. Every cell is text."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import polars as pl
import pyarrow as pa

from semcomp.errors import UserError
from semcomp.io.files import flaw, raw_lines, suffix_of
from semcomp.io.paths import AnyPath
from semcomp_platform.data.tables.columns import (
    CHUNK_CHARACTERS,
    CHUNK_ROWS,
    HEADER_LINES,
    column_names,
    find_column,
    require_columns,
)
from semcomp_platform.data.tables.faults import BadRow, OnBadRow, log, refusing
from semcomp_platform.data.tables.records import NO_SEPARATOR, Records, split_cells, unquoted

MOST_WARNINGS = 10


class _Header(NamedTuple):
    line: str
    separator: str
    names: list[str]


def _readings(line: str) -> list[_Header]:
    """The line as a header under each separator that it holds, the one with most columns first."""
    readings = []
    for separator in [*(mark for mark in "\t,;|" if mark in line), NO_SEPARATOR]:
        names = [unquoted(cell).strip() for cell in split_cells(line, separator) or []]
        while names and not names[-1]:
            names.pop()
        readings.append(_Header(line, separator, names))
    return sorted(readings, key=lambda header: -len(header.names))


def _find_header(path: AnyPath, lines: Iterator[tuple[int, str]], wanted: Mapping[str, str], encoding: str) -> _Header:
    passed: list[_Header] = []
    for number, line in islice(lines, HEADER_LINES):
        if cause := flaw(line, encoding):
            refusing(path)(number, cause)
        readings = _readings(line)
        for header in readings:
            if all(find_column(header.names, column, path) for column in wanted):
                if passed:
                    log.info(f"The header of {path} is on line {number}; the lines above it are left out.")
                return header
        passed += readings[:1] if readings[0].names else []
    if not passed:
        raise UserError(f"{path} has no header in its first {HEADER_LINES} lines; add one, and rows under it.")
    usual = Counter(len(header.names) for header in passed).most_common(1)[0][0]
    require_columns(next(header.names for header in passed if len(header.names) >= usual), wanted, path)
    raise AssertionError("A line with every wanted column is the header.")


def _warn(path: AnyPath, records: Records) -> None:
    for first, last in records.swallowed[:MOST_WARNINGS]:
        log.warning(
            f"In {path}, a quote opens on line {first} and closes on line {last}, so lines that look like rows are "
            'read as one cell; if it is a stray, put quotes around its cell and write it as "".'
        )
    if (more := len(records.swallowed) - MOST_WARNINGS) > 0:
        log.warning(f"{path} has {more:,} more such cells.")
    if records.first_escaped:
        log.info(f'In {path}, from line {records.first_escaped}, \\" is read as a quote.')


def read_delimited(path: AnyPath, wanted: Mapping[str, str], encoding: str, on_bad: OnBadRow) -> Iterator[pa.Table]:
    """polars parses the rows. Any that RFC 4180 does not describe are first checked here, by line, and quoted anew."""
    lines = enumerate((line.removesuffix("\n") for line in raw_lines(path, encoding)), 1)
    header = _find_header(path, lines, wanted, encoding)
    names = column_names(header.names, path)
    needed = max(names.index(find_column(names, column, path) or "") for column in wanted) + 1
    tabs = header.separator == "\t" or (header.separator == NO_SEPARATOR and suffix_of(path) != ".csv")
    records = Records(lines, header.separator, len(names), loose=tabs and '"' not in header.line)

    separator = header.separator.replace(NO_SEPARATOR, ",")
    mark = re.escape(separator)
    cell = rf'[^"{mark}]*+' if records.loose else rf'(?:"(?>(?:[^"]++|"")*)"|[^"{mark}]*+)'
    regular = re.compile(rf"{cell}(?:{mark}{cell}){{{len(names) - 1}}}")
    empty = re.compile(rf'(?>(?: *+(?:"")? *+{mark})*) *+(?:"")? *+')

    def parsed(rows: list[str]) -> pa.Table:
        text = "\n".join([separator.join(map(str, range(len(names)))), *rows, ""])
        chunk = pl.read_csv(text.encode(), separator=separator, infer_schema=False).fill_null("")
        return chunk.rename(dict(zip(chunk.columns, names, strict=True))).to_arrow(compat_level=pl.CompatLevel.oldest())

    def quoted_anew(cells: list[str]) -> str:
        if len(cells) < needed or any(cell.strip() for cell in cells[len(names) :]):
            raise BadRow(
                f"has {len(cells)} cells where the header has {len(names)}; mend it, and put quotes around any text "
                f"that holds {separator!r}."
            )
        return separator.join('"' + cell.replace('"', '""') + '"' for cell in (cells + [""] * len(names))[: len(names)])

    rows: list[str] = []
    size = chunks = 0
    for number, line in records:
        if not line.strip() or (len(names) > 1 and (line == header.line or empty.fullmatch(line))):
            continue
        try:
            if not regular.fullmatch(line):
                line = quoted_anew(records.cells(number, line))
            if cause := flaw(line, encoding):
                raise BadRow(cause)
        except BadRow as fault:
            on_bad(number, flaw(line, encoding) or str(fault))
            continue
        rows.append(line)
        size += len(line)
        if len(rows) == CHUNK_ROWS or size > CHUNK_CHARACTERS:
            yield parsed(rows)
            rows, size, chunks = [], 0, chunks + 1
    _warn(path, records)
    if rows or not chunks:
        yield parsed(rows)
