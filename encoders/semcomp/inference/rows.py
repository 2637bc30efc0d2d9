"""A caller's rows: dicts, or a frame."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from semcomp.errors import UserError
from semcomp.text.columns import Columns, Row, listed
from semcomp.text.tokens import Tokenizer, as_texts


def named_in(about: Mapping[str, Any]) -> Columns | None:
    """The one column of the table that a model learned from, if it was a table."""
    name = (about.get("data", {}).get("corpus") or {}).get("text")
    return Columns([name]) if isinstance(name, str) else None


def as_items(given: Any, columns: Columns | None) -> list[Any]:
    """Texts or rows. For a model that knows its `columns`, those of a frame or of a dict of lists become rows."""
    names = getattr(given, "column_names", None) if hasattr(type(given), "column_names") else None
    if hasattr(type(given), "collect_schema"):
        given = given.lazy().collect()
    if names is None and (isinstance(given, Mapping) or hasattr(type(given), "columns")):
        names = list(given if isinstance(given, Mapping) else given.columns)
    if not columns or names is None:
        return list(as_texts(given))
    try:
        values = [given[key] for key in columns.keys_among(names)]
    except UserError as error:
        raise UserError(f"The {type(given).__name__} {error}.") from None
    if any(isinstance(column, str) or not hasattr(column, "__len__") for column in values):
        raise UserError("The rows must be a list, not one dict; write [row].")
    if len(set(map(len, values))) > 1:
        raise UserError("The columns differ in length; give each a value for every row.")
    return [dict(zip(columns.names, row, strict=True)) for row in zip(*map(as_texts, values), strict=True)]


def cells_of(columns: Columns, row: Row, index: int) -> list[str]:
    try:
        return columns.cells(row)
    except UserError as error:
        raise UserError(f"The row at index {index} {error}.") from None


def as_plain_texts(items: Sequence[Any], columns: Columns | None) -> list[Any]:
    """For a model of one column."""
    return [
        cells_of(columns, one, i)[0] if columns and isinstance(one, Mapping) else one for i, one in enumerate(items)
    ]


def no_row(columns: Columns) -> str:
    """As the rest of a sentence about a bare text."""
    return f"is no row, and this model reads the columns {listed(columns.names)}; give each by name"


def tokenized_rows(columns: Columns, tokenizer: Tokenizer, rows: Iterable[Any], joined: bool) -> list[Any]:
    """As `tokenized` treats texts. A string is taken for a row's texts only by a model that reads them `joined`."""
    results, shortened = [], []
    for index, row in enumerate(rows):
        if isinstance(row, Mapping):
            tokens, cut = columns.tokenized(tokenizer, cells_of(columns, row, index))
        elif joined and isinstance(row, str):
            tokens, cut = tokenizer(row)  # type: ignore[assignment]
        else:
            raise UserError(f"The item at index {index} {no_row(columns)}, in a dict.")
        if not tokens:
            raise UserError(f"The row at index {index} is blank; remove it.")
        results.append(tokens)
        shortened += [index] if cut else []
    if shortened:
        warnings.warn(
            f"{len(shortened)} of the rows, the first at index {shortened[0]}, ran over the limit of "
            f"{tokenizer.max_tokens} tokens, and their longest texts were cut.",
            stacklevel=3,
        )
    return results
