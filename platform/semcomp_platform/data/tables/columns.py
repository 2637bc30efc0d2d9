"""Finding a column by name, and taking its values as text."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import polars as pl
import pyarrow as pa

from semcomp.errors import UserError

CHUNK_ROWS = 8192
CHUNK_CHARACTERS = 1 << 24
HEADER_LINES = 50
"""The header must be among the first lines; those above it are taken for a title."""


class Nested(str):
    """As the flag of a wanted column: its cells may be lists or objects, which a JSON file gives as JSON text."""


def find_column(names: Iterable[str], wanted: str, where: object) -> str | None:
    """The name that is `wanted`; failing that, the one that differs only in case or surrounding spaces."""
    close = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    if len(close) > 1 and close.count(wanted) != 1:
        raise UserError(f"{where} has {len(close)} columns that could be {wanted!r}; rename all but one.")
    return wanted if wanted in close else next(iter(close), None)


def require_columns(names: Sequence[str], wanted: Mapping[str, str], where: object) -> None:
    for column, flag in wanted.items():
        if find_column(names, column, where) is None:
            found = ", ".join(repr(name[:40]) for name in names[:12]) or "none"
            raise UserError(
                f"{where} has no column {column!r} (it has {found}); give the right name with {flag}, or add a header."
            )


def is_header(
    cells: Sequence[str],
    above: Sequence[Sequence[str]],
    below: Iterable[Sequence[str]],
    wanted: Iterable[str],
    where: object,
) -> bool:
    """Whether the cells name every wanted column, and are no row that merely holds a word such as `text`.

    Such a row has another as wide above it, and a number in it or a value that its column repeats.
    """
    if not any(cells) or not all(find_column(cells, column, where) for column in wanted):
        return False
    if (width := sum(map(bool, cells))) < 2 or all(sum(map(bool, row)) < width for row in above):
        return True
    shared = (sum(a == b != "" for a, b in zip(cells, row, strict=False)) for row in (*above, *below))
    return not any(map(str.isdecimal, cells)) and not any(0 < count < width for count in shared)


def require_distinct(names: Sequence[str], where: object) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(f"{where} has several columns named {repeated[0]!r}; rename all but one.")


def column_names(header: Sequence[str], where: object) -> list[str]:
    """A header's cells, with a name for each that is blank."""
    require_distinct(names := [name or f"column_{index}" for index, name in enumerate(header, 1)], where)
    return names


def as_polars(chunk: pa.Table) -> pl.DataFrame:
    """polars has no decimals of 256 bits, which become text, and no zones such as +05:30, which become UTC."""
    for index, field in enumerate(chunk.schema):
        if pa.types.is_decimal256(field.type):
            chunk = chunk.set_column(index, field.name, chunk[index].cast(pa.string()))
        elif pa.types.is_timestamp(field.type) and (field.type.tz or "").startswith(("+", "-")):
            chunk = chunk.set_column(index, field.name, chunk[index].cast(pa.timestamp(field.type.unit, "UTC")))
    return pl.DataFrame(chunk)


def strings(chunk: pl.DataFrame | pa.Table, column: str, path: object) -> list[str | None]:
    """A column's values as text, or all None if the table lacks it."""
    name = find_column(chunk.columns if isinstance(chunk, pl.DataFrame) else chunk.column_names, column, path)
    if name is None:
        return [None] * len(chunk)
    values = (chunk if isinstance(chunk, pl.DataFrame) else as_polars(chunk.select([name]))).get_column(name)
    try:
        return (values.fill_nan(None) if values.dtype.is_float() else values).cast(pl.String).to_list()
    except pl.exceptions.PolarsError:
        raise UserError(f"The column {name!r} of {path} holds {values.dtype}, not text; name another.") from None
