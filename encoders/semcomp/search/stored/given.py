"""The rows that a program gives to `Index.add`, as documents with typed columns."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa

from semcomp.errors import UserError
from semcomp.readers import Document, Unreadable, read_file, read_row
from semcomp.readers.files import kind_of
from semcomp.search.stored.layout import PLACE, Layout, is_list, key_of, plain_type
from semcomp.search.stored.rows import Record


def _cells(rows: Any) -> dict[str, Any]:
    if hasattr(rows, "iloc") or hasattr(rows, "__arrow_c_stream__"):
        return {name: rows[name] for name in getattr(rows, "column_names", None) or rows.columns}
    if isinstance(rows, Mapping) and rows and all(isinstance(cells, list) for cells in rows.values()):
        if len({len(cells) for cells in rows.values()}) > 1:
            raise UserError("These columns differ in length; give each a value for every row.")
        return dict(rows)
    listed = list(rows) if isinstance(rows, Iterable) and not isinstance(rows, Mapping) else [rows]
    if not all(isinstance(row, Mapping) for row in listed):
        raise UserError("Rows are dicts, each with an id and a text; give a list of those, or a frame.")
    return {name: [row.get(name) for row in listed] for name in dict.fromkeys(name for row in listed for name in row)}


def as_table(rows: Any) -> pa.Table:
    """From a dict of cells or of columns, several dicts, or a frame of pandas, polars or Arrow."""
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
    return all(is_number) or bool(pa.types.is_string(old) and not pa.types.is_nested(new))


def _typed(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    if column.null_count == len(column):
        return pa.chunked_array([pa.nulls(len(column), kind)])
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        if _converts(plain_type(column.type), kind):
            return column.cast(kind)
    return column


def _document(row: Mapping[str, Any], layout: Layout) -> Document:
    """In an index of files, a row is read as a file of its name would be, if there is a reader for that."""
    name, text, title = str(row[layout.key]), row[layout.text or "text"], row.get(layout.title or "")
    title = None if title is None else str(title)
    if layout.text or not text or not kind_of(name) or (isinstance(text, str) and kind_of(name) in ("PDF", "Word")):
        return read_row(title, None if text is None else str(text))
    try:
        document = read_file(text if isinstance(text, bytes) else str(text).encode(), name)
    except Unreadable as error:
        raise UserError(f"{name} {error}, so nothing was added; mend it, or leave it out.") from None
    return document._replace(title=title or document.title)


def as_records(rows: pa.Table, layout: Layout, first_row: int) -> tuple[list[Record], pa.Table]:
    """In an index of files, a row has a `path` or else an `id`, a `text`, and perhaps a `title`."""
    if layout.key not in rows.column_names:
        rows = rows.rename_columns([layout.key if name == "id" else name for name in rows.column_names])
    for name in (layout.key, text := layout.text or "text"):
        if name not in rows.column_names:
            raise UserError(f"The rows have no column {name!r}; give each its {layout.key!r} and its {text!r}.")
    if not layout.text and (taken := [name for name in PLACE if name in rows.column_names]):
        raise UserError(f"An index of files finds each passage's {taken[0]} itself; rename that column, or drop it.")
    for place, name in enumerate(rows.column_names):
        if name in layout.schema.names:
            rows = rows.set_column(place, name, _typed(rows[name], layout.schema.field(name).type))
    records, read = [], [name for name in rows.column_names if name in (layout.key, layout.title, text)]
    for place, row in enumerate(rows.select(read).to_pylist()):
        if (no_key := row[layout.key] in (None, "")) or not (document := _document(row, layout)).chunks:
            lacked = layout.key if no_key else text
            raise UserError(f"Row {place + 1} has no {lacked!r}, so nothing was added; give it one, or leave it out.")
        records.append(Record(key_of(row[layout.key]), first_row + place, None, document))
    if twice := [key for key, count in Counter(record.key for record in records).items() if count > 1]:
        raise UserError(f"Several rows have the {layout.key} {twice[0]!r}, so nothing was added; give each its own.")
    if layout.text:
        return records, rows
    titles = pa.array([record.document.title for record in records], pa.string())
    return records, rows.drop_columns([name for name in read if name != layout.key]).append_column("title", titles)
