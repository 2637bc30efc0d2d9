"""CSV and TSV. The header tells the separator, and one `csv.reader` then reads the whole file. Every cell is text."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, NamedTuple

import pyarrow as pa

from semcomp.errors import UserError
from semcomp.io.files import MAX_LINE, read_lines, suffix_of
from semcomp.io.paths import AnyPath
from semcomp_platform.data.tables.columns import (
    CHUNK_CHARACTERS,
    CHUNK_ROWS,
    HEADER_LINES,
    column_names,
    find_column,
    is_header,
    require_columns,
)
from semcomp_platform.data.tables.faults import BadRow, OnBadRow, line_error, log
from semcomp_platform.data.tables.quoting import has_quoted_cells, hides_rows, quoting_fault

MAX_RECORD_LINES = 100_000
NO_SEPARATOR = "\ud800"
"""Stands for the separator of a file with one column; no decoded text holds it."""


class _Header(NamedTuple):
    """It takes up the lines from the index `start` to before `stop`."""

    start: int
    stop: int
    separator: str
    cells: list[str]

    @property
    def names(self) -> list[str]:
        names = [cell.strip() for cell in self.cells]
        while names and not names[-1]:
            names.pop()
        return names


def _cells(lines: list[str], separator: str) -> tuple[list[str], int]:
    """Those of the first record, and its number of lines."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return next(reader, []), reader.line_num
    except csv.Error:
        return [], 1


def _readings(top: list[str], start: int) -> list[_Header]:
    """The record that starts there as a header, under each separator that it holds; most columns first."""
    readings = []
    for separator in ("\t", ",", ";", "|", NO_SEPARATOR):
        cells, count = _cells(top[start:], separator)
        if len(cells) > 1 or separator == NO_SEPARATOR:
            readings.append(_Header(start, start + count, separator, cells))
    return sorted(readings, key=lambda header: -len(header.names))


def _find_header(path: AnyPath, top: list[str], wanted: Mapping[str, str]) -> _Header:
    passed: list[_Header] = []
    start = 0
    while start < len(top):
        readings = _readings(top, start)
        for header in readings:
            above = [one.names for one in passed if one.separator == header.separator]
            below = (_cells([line], header.separator)[0] for line in top[header.stop :])
            if is_header(header.names, above, below, wanted, path):
                if passed:
                    log.info(f"The header of {path} is on line {start + 1}; the lines above it are left out.")
                return header
        passed += readings[:1] if readings[0].names else []
        start = readings[0].stop
    if not passed:
        raise UserError(f"{path} has no header in its first {HEADER_LINES} lines; add one, and rows under it.")
    usual = Counter(len(header.names) for header in passed).most_common(1)[0][0]
    require_columns(next(header.names for header in passed if len(header.names) >= usual), wanted, path)
    raise UserError(f"{path} has rows above its header; remove them.")


def _records(
    path: AnyPath, lines: Iterable[str], header: _Header, quoted: bool, spaced: bool
) -> Iterator[tuple[int, list[str], list[str]]]:
    """The number of each record's first line, its lines and its cells."""
    number, held, size = header.stop + 1, list[str](), 0

    def holding() -> Iterator[str]:
        nonlocal size
        for line in lines:
            held.append(line)
            if (size := size + len(line)) > MAX_LINE or len(held) > MAX_RECORD_LINES:
                limits = f"{MAX_RECORD_LINES:,} lines and {MAX_LINE:,} characters"
                raise line_error(path, number, f"opens a quote that is not closed within {limits}; close it.")
            yield line

    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(holding(), delimiter=header.separator, quoting=quoting, skipinitialspace=spaced, strict=True)
    try:
        for cells in reader:
            yield number, held, cells
            number, held, size = number + len(held), [], 0
    except csv.Error:
        raise line_error(path, number, quoting_fault(held)) from None


def _table(rows: list[list], names: list[str]) -> pa.Table:
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return pa.table([pa.array(column, pa.large_string()) for column in columns], names)


def read_delimited(path: AnyPath, wanted: Mapping[str, str], encoding: str, on_bad: OnBadRow) -> Iterator[pa.Table]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    lines = read_lines(path, encoding, nul=True)
    header = _find_header(path, top := list(islice(lines, HEADER_LINES)), wanted)
    spelt, separator, written = header.names, header.separator, "".join(top[header.start : header.stop])
    names, width = column_names(spelt, path), len(spelt)
    needed = max((names.index(find_column(names, column, path) or "") + 1 for column in wanted), default=0)
    tabs = separator == "\t" or (separator == NO_SEPARATOR and suffix_of(path) != ".csv")
    again = islice(read_lines(path, encoding, nul=True), header.stop, None)
    quoted = not tabs or f'{separator}"' in separator + written or has_quoted_cells(again, len(header.cells))
    # As typed by hand: text, label
    spaced = 0 < written.count(f"{separator} ") >= width - 1

    rows: list[list] = []
    size = before = 0
    for number, held, cells in _records(path, chain(top[header.stop :], lines), header, quoted, spaced):
        if not any(map(str.strip, cells if width > 1 else held)):
            continue
        if width > 1 and cells[0].strip() == spelt[0] and [cell.strip() for cell in cells[:width]] == spelt:
            continue
        if len(held) > 1 and len(cells) == width and hides_rows(held, separator, cells, rows):
            cause = (
                f"opens a quote that line {number + len(held) - 1} closes, and each line between them is a whole row"
            )
            remedy = 'if they are rows, quote both cells and write each quote as ""; if not, save the table as .jsonl'
            raise line_error(path, number, f"{cause}; {remedy}.")
        row: list = cells if len(cells) == width else (cells + [""] * width)[:width]
        if len(cells) < needed or any(map(str.strip, cells[width:])):
            cause = f"has {len(cells)} cells where the header has {width}"
            remedy = f"mend it, and put quotes around any text that holds {separator!r}"
            on_bad(BadRow(before + len(rows) + 1, number, f"{cause}; {remedy}."))
            row = [None] * width
        rows.append(row)
        size += sum(map(len, held)) - 1
        if len(rows) == CHUNK_ROWS or size > CHUNK_CHARACTERS:
            yield _table(rows, names)
            rows, size, before = [], 0, before + len(rows)
    if rows or not before:
        yield _table(rows, names)
