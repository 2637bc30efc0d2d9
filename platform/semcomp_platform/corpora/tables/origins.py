"""Where each row of a table came from, so that a list of rows to look at can lead back to them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

import pyarrow as pa

from semcomp_platform.data.tables import strings
from semcomp_platform.data.tables.columns import find_column


class Origins:
    """Of one file's rows, in order. `file` is its name among several, and `carried` are columns to keep if it has them.

    `taken` are the other columns that are read. A name of ours that is one of the user's gains an underscore.
    """

    def __init__(self, file: str | None, carried: Sequence[str], taken: Sequence[str]) -> None:
        used = {name.strip().casefold() for name in [*carried, *taken]}
        file_key, self.row_key = (f"_{key}" if key in used else key for key in ("file", "row"))
        self.first: Mapping[str, Any] = {file_key: file} if file else {}
        self.carried, self.numbers = carried, count(1)

    def __call__(self, chunk: pa.Table, path: object) -> Iterator[dict[str, Any]]:
        names = [name for name in self.carried if find_column(chunk.column_names, name, path)]
        for _, *cells in zip(range(len(chunk)), *(strings(chunk, name, path) for name in names), strict=True):
            yield {**self.first, self.row_key: next(self.numbers), **dict(zip(names, cells, strict=True))}
