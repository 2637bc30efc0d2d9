"""Writing CSV that a spreadsheet opens as it was meant: in UTF-8, and with no text taken for a formula."""

import codecs
import json
from collections.abc import Iterable
from pathlib import Path

import polars as pl
import pyarrow as pa

from semcomp_platform.data.tables.columns import as_polars

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^ *[+\-][.,]?[0-9][0-9.,]*([eE][+\-]?[0-9]+)?%? *$"


def as_text(cells: pl.Expr) -> pl.Expr:
    """An apostrophe before each string that would be taken for a formula. A number with a sign stays as it is."""
    return pl.when(cells.str.contains(_NUMBER)).then(cells).otherwise(cells.str.replace(_FORMULA, "'$1"))


def _strings(values: pa.ChunkedArray) -> pl.Series:
    """Lists and records become JSON, and bytes base64."""
    if isinstance(values.type, pa.BaseExtensionType):
        return pl.Series([None if one is None else str(one) for one in values.to_pylist()], dtype=pl.String)
    if pa.types.is_nested(values.type):
        cells = (
            None if one is None else json.dumps(one, ensure_ascii=False, default=str) for one in values.to_pylist()
        )
        return pl.Series(list(cells), dtype=pl.String)
    series = as_polars(pa.table({"cells": values})).to_series()
    if series.dtype == pl.Binary:
        return series.bin.encode("base64")
    return series.dt.to_string("iso") if series.dtype.is_temporal() else series.cast(pl.String)


def write_delimited(chunks: Iterable[pa.Table], file: Path, separator: str) -> None:
    """One or more chunks of one schema. Excel knows UTF-8 by its byte-order mark alone."""
    with file.open("wb") as stream:

        def write(columns: Iterable[pl.Series]) -> None:
            cells = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
            rows = cells.select(as_text(pl.all().replace("", None)))
            stream.write(rows.write_csv(separator=separator, include_header=False).encode())

        stream.write(codecs.BOM_UTF8)
        for index, chunk in enumerate(chunks):
            if index == 0:
                write(pl.Series([name]) for name in chunk.column_names)
            write(map(_strings, chunk.columns))
