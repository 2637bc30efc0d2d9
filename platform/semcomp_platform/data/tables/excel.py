"""An Excel workbook. The table is on the one visible sheet that has the wanted columns."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl
import pyarrow as pa

from semcomp.errors import UserError
from semcomp.io.paths import AnyPath
from semcomp_platform.data.tables.columns import HEADER_LINES, column_names, find_column, is_header, require_columns
from semcomp_platform.data.tables.faults import OnBadRow, log
from semcomp_platform.data.tables.parquet import evenly

MAX_UNPACKED = 128 << 20
MAX_CELLS = 5_000_000
"""From a sheet's first cell to its last, for the library holds the empty ones too."""

_CELL = re.compile(rb"""\sr=["']([A-Za-z]{0,7})(\d{1,10})["']""")
_SHARED = re.compile(rb"""\st=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,10})""")


def _extent(sheet: bytes) -> int:
    rows, letters = 0, {b"A"}
    for cell in _CELL.finditer(sheet):
        letters.add(cell[1])
        rows = max(rows, int(cell[2]))
    last = max((column.upper() for column in letters), key=lambda column: (len(column), column))
    return rows * sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(last)))


def _require_small(path: AnyPath) -> None:
    """A workbook is read whole, and a small file can stand for a vast one."""
    remedy = "delete the rows and columns that are not needed, or save the sheet as .csv"
    with path.open("rb") as stream, zipfile.ZipFile(stream) as archive:
        parts = [part for part in archive.infolist() if part.filename.lower().endswith(".xml")]
        size = sum(part.file_size for part in parts)
        if size <= MAX_UNPACKED:
            pool = b"".join(archive.read(part) for part in parts if "sharedstrings" in part.filename.lower())
            texts = [len(text) for text in re.split(rb"<(?:\w+:)?si[ />]", pool, maxsplit=MAX_CELLS)[1:]]
            for sheet in (archive.read(part) for part in parts if "worksheets/" in part.filename.lower()):
                if _extent(sheet) > MAX_CELLS:
                    raise UserError(f"{path} has a sheet that spans over {MAX_CELLS:,} cells; {remedy}.")
                size += sum(texts[index] for cell in _SHARED.finditer(sheet) if (index := int(cell[1])) < len(texts))
            size -= len(pool)
    if size > MAX_UNPACKED:
        raise UserError(f"{path} unpacks to over {MAX_UNPACKED >> 20} MB; {remedy}.")


def _cells(book: Any, sheet: str, skip: int = 0, **options: Any) -> pl.DataFrame:
    return book.load_sheet(sheet, header_row=None, skip_rows=skip, **options).to_polars()


def _top(book: Any, name: str) -> list[list[str]]:
    """The rows that may be the header; none of a hidden sheet."""
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=HEADER_LINES, dtypes="string")
    rows = sheet.to_polars().rows() if sheet.visible == "visible" else []
    return [[(cell or "").strip() for cell in row] for row in rows]


def _find_header(book: Any, path: AnyPath, wanted: Mapping[str, str]) -> tuple[str, int, list[str]]:
    """The sheet, the index of the header's row, and its cells."""
    tops, found = {name: _top(book, name) for name in book.sheet_names}, {}
    for name, rows in tops.items():
        for index, row in enumerate(rows):
            if name not in found and is_header(row, rows[:index], rows[index + 1 :], wanted, path):
                found[name] = name, index, row
    if len(found) > 1:
        sheets = ", ".join(map(repr, found))
        raise UserError(f"{path} has such a table on several sheets ({sheets}); hide all but one, or save each apart.")
    if not found:
        widest = max((list(filter(None, row)) for rows in tops.values() for row in rows), key=len, default=[])
        require_columns(widest, wanted, path)
        raise UserError(f"{path} has no header in the first {HEADER_LINES} rows of a sheet; add one.")
    if others := [repr(name) for name in tops if name not in found]:
        log.info(f"Of {path}, the sheet {next(iter(found))!r} is read; skipped: {', '.join(others)}.")
    return next(iter(found.values()))


def _with_digits(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """The library writes a number with nine decimals at most, and Excel with fifteen digits."""
    rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False) & numbers.is_finite()
    places = rounded.arg_true()
    return texts.scatter(places, [f"{number:.15g}" for number in numbers[places]]) if len(places) else texts


def _typed(texts: pl.Series, values: pl.Series) -> pl.Series:
    """The column in its own type if every cell has that type, and otherwise as text."""
    if values.dtype == pl.String or values.null_count() != texts.null_count():
        return texts
    if values.dtype.is_float():
        if texts.cast(pl.Float64, strict=False).null_count() > texts.null_count() or values.is_nan().any():
            return texts
        if ((values == values.floor()) & (values.abs() <= 1 << 53)).all():
            return values.cast(pl.Int64)
    return values


def _read(book: Any, path: AnyPath, wanted: Mapping[str, str]) -> pl.DataFrame:
    sheet, index, header = _find_header(book, path, wanted)
    cells, errors = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_arrow_with_errors()
    if errors:
        log.warning(f"{len(errors.errors):,} cells of {path} hold an error such as #N/A, and are taken as empty.")
    texts = pl.DataFrame(cells)[index + 1 :]
    numbers = _cells(book, sheet, dtypes="float")[index + 1 :]
    values = _cells(book, sheet, index + 1, schema_sample_rows=None) if len(texts) else texts
    names, columns = column_names(header, path), {}
    as_text = {find_column(names, column, path) for column in wanted}
    for place, name in enumerate(names):
        column = _with_digits(texts[:, place], numbers[:, place])
        if header[place] or column.null_count() < len(column):
            columns[name] = column if name in as_text else _typed(column, values[:, place])
    stripped = [pl.col(name).str.strip_chars().fill_null("") for name in texts.columns]
    empty = pl.all_horizontal(column == "" for column in stripped)
    repeated = pl.all_horizontal(column == name for column, name in zip(stripped, header, strict=True))
    return pl.DataFrame(columns).filter(texts.select(~(empty | (repeated & (len(columns) > 1)))).to_series())


def read_excel(path: AnyPath, wanted: Mapping[str, str], encoding: str, on_bad: OnBadRow) -> Iterator[pa.Table]:
    import fastexcel

    try:
        _require_small(path)
        table = _read(fastexcel.read_excel(path.read_bytes()), path, wanted)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        cause = str(error).splitlines()[0][:200]
        raise UserError(f"{path} is no whole Excel workbook ({cause}); save it again as .xlsx.") from None
    return evenly([table.to_arrow(compat_level=pl.CompatLevel.oldest())])
