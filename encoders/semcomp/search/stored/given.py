"""The rows that a program gives to `Index.add`, as documents with typed columns."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa

from semcomp.errors import UserError
from semcomp.readers import read_row
from semcomp.search.stored.layout import Layout, is_list, key_of, plain_type
from semcomp.search.stored.rows import Record


def _cells(rows: Any) -> dict[str, Any]:
    if hasattr(rows, "iloc") or hasattr(rows, "__arrow_c_stream__"):
        return {name: rows[name] for name in getattr(rows, "column_names", None) or rows.columns}
    listed = list(rows) if isinstance(rows, Iterable) and not isinstance(rows, Mapping) else [rows]
    if not all(isinstance(row, Mapping) for row in listed):
        raise UserError("Rows are dicts, each with an id and a text; give a list of those, or a frame.")
    return {name: [row.get(name) for row in listed] for name in dict.fromkeys(name for row in listed for name in row)}


def as_table(rows: Any) -> pa.Table:
    """From a dict, several, or a frame of pandas, polars or Arrow."""
    columns = {}
    for name, cells in _cells(rows).items():
        try:
            columns[str(name)] = cells if isinstance(cells, pa.ChunkedArray) else _array(cells)
        except (pa.ArrowException, OverflowError, UnicodeError) as error:
            raise UserError(f"The column {name!r} cannot be stored ({error}); give values of one type.") from None
    return pa.table(columns)


def _array(cells: Any) -> pa.Array:
    return cells.to_arrow() if hasattr(cells, "to_arrow") else pa.array(cells, from_pandas=True)


def _converts(new: pa.DataType, old: pa.DataType) -> bool:
    """Whether a value means the same in the column's type, if it fits."""
    is_number = [
        pa.types.is_integer(one) or pa.types.is_floating(one) or pa.types.is_decimal(one) for one in (new, old)
    ]
    if is_list(new) and is_list(old):
        return _converts(new.value_type, old.value_type)
    if pa.types.is_timestamp(new) and pa.types.is_timestamp(old):
        return (new.tz is None) == (old.tz is None)
    if pa.types.is_string(new):
        return is_number[1] or bool(pa.types.is_temporal(old))
    return all(is_number) or bool(pa.types.is_integer(new) and pa.types.is_string(old))


def _typed(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    if column.null_count == len(column):
        return pa.chunked_array([pa.nulls(len(column), kind)])
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        if _converts(plain_type(column.type), kind):
            return column.cast(kind)
    return column


def as_records(rows: pa.Table, layout: Layout, first_row: int) -> tuple[list[Record], pa.Table]:
    """In an index of files, a row has a `path` or else an `id`, a `text`, and perhaps a `title`."""
    if layout.key not in rows.column_names:
        rows = rows.rename_columns([layout.key if name == "id" else name for name in rows.column_names])
    for name in (layout.key, text := layout.text or "text"):
        if name not in rows.column_names:
            raise UserError(f"The rows have no column {name!r}; give each its {layout.key!r} and its {text!r}.")
    for place, name in enumerate(rows.column_names):
        if name in layout.schema.names:
            rows = rows.set_column(place, name, _typed(rows[name], layout.schema.field(name).type))
    title = layout.title or "title"
    titles = rows[title].to_pylist() if title in rows.column_names and layout.title else [None] * len(rows)
    records = []
    for place, (key, *cells) in enumerate(
        zip(rows[layout.key].to_pylist(), titles, rows[text].to_pylist(), strict=True)
    ):
        document = read_row(*(None if cell is None else str(cell) for cell in cells))
        if key in (None, "") or not document.chunks:
            lacked = text if document.chunks == [] else layout.key
            raise UserError(f"Row {place + 1} has no {lacked!r}, so nothing was added; give it one, or leave it out.")
        records.append(Record(key_of(key), first_row + place, None, document))
    if twice := [key for key, count in Counter(record.key for record in records).items() if count > 1]:
        raise UserError(f"Several rows have the {layout.key} {twice[0]!r}, so nothing was added; give each its own.")
    return records, rows if layout.text else rows.drop_columns(text)
