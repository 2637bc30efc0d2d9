"""scikit-learn's `X` as a table."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import issparse

from semcomp.errors import UserError
from semcomp_platform.data.frames import as_arrow
from semcomp_platform.runtime.progress import PACKAGES

_ROWS_PER_CATEGORY, _WORDS_PER_CATEGORY = 5, 3


@contextmanager
def quietly() -> Iterator[None]:
    """semcomp's messages reach only the handlers that the caller has set up."""
    handler, loggers = logging.NullHandler(), list(map(logging.getLogger, PACKAGES))
    for logger in loggers:
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)


def has_names(X: Any) -> bool:
    """Whether it is a frame, a dict of columns or a list of dicts."""
    if isinstance(X, list | tuple):
        return bool(X) and isinstance(X[0], Mapping)
    return isinstance(X, Mapping) or hasattr(type(X), "columns") or hasattr(type(X), "column_names")


def as_table(X: Any) -> pa.Table:
    """Texts alone are the column `text`, and the columns of a matrix are `x0`, `x1` and so on."""
    if X is None or isinstance(X, str | bytes) or issparse(X):
        raise UserError(f"X is {type(X).__name__}; give a list of texts, or a dense table that has some.")
    X = list(X) if isinstance(X, Iterator) else X
    if has_names(X):
        X = X.reset_index(drop=True) if hasattr(type(X), "reset_index") else X
    elif (cells := np.asarray(X, dtype=object)).ndim == 1:
        X = {"text": cells}
    elif cells.ndim == 2:
        X = {f"x{place}": column for place, column in enumerate(cells.T)}
    else:
        raise UserError(f"X has {cells.ndim} dimensions; give a list of texts, or a table that has some.")
    with quietly():
        return as_arrow(X)


def like_fitted(X: Any, fitted: Sequence[str], used: Sequence[str]) -> pa.Table:
    """The `used` ones of the columns that were `fitted`. A frame's go by name, and a lone column may have any."""
    table = as_table(X)
    if table.num_columns == len(used) == 1 and table.column_names[0] not in set(fitted) - set(used):
        return table.rename_columns(used)
    if not has_names(X):
        if table.num_columns != len(fitted):
            raise UserError(f"X has {table.num_columns} features, but {len(fitted)} were fitted; give them all.")
        table = table.rename_columns(fitted)
    if missing := [name for name in used if name not in table.column_names]:
        raise UserError(f"X has no column {missing[0]!r}; add it, with None where it is blank.")
    return table.select(used)


def texts_in(column: pa.ChunkedArray) -> list[str]:
    """A missing one is blank."""
    cells = ("" if cell is None else cell for cell in column.to_pylist())
    return [cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell) for cell in cells]


def holds_strings(column: pa.ChunkedArray) -> bool:
    return isinstance(next((cell.as_py() for cell in column if cell.is_valid), None), str | bytes)


def _is_category(column: pa.ChunkedArray) -> bool:
    distinct = set(cells := list(filter(None, texts_in(column))))
    recur = pa.types.is_dictionary(column.type) or len(distinct) * _ROWS_PER_CATEGORY <= len(cells)
    return recur and all(len(cell.split()) <= _WORDS_PER_CATEGORY for cell in distinct)


def text_columns(table: pa.Table) -> list[str]:
    """Those of strings, but for short ones that recur. If all are such, the one that has the most characters."""
    if not (strings := [name for name in table.column_names if holds_strings(table[name])]):
        raise UserError("X has no text; give a list of strings, or a table with a column of them.")
    texts = [name for name in strings if not _is_category(table[name])]
    return texts or [max(strings, key=lambda name: sum(map(len, texts_in(table[name]))))]


def note_columns(estimator: Any, X: Any, table: pa.Table) -> None:
    """As with scikit-learn's vectorizers, a list of texts has no features to count."""
    for name in ("n_features_in_", "feature_names_in_"):
        vars(estimator).pop(name, None)
    estimator.columns_ = table.column_names
    if has_names(X) or table.column_names != ["text"]:
        estimator.n_features_in_ = table.num_columns
    if has_names(X):
        estimator.feature_names_in_ = np.array(table.column_names, object)
