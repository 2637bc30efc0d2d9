"""The Parquet parts of embeddings or predictions, which each record where they came from and what was amiss."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from semcomp.io.formats import Format
from semcomp.io.paths import AnyPath, RemotePath

PART_NAME = re.compile(r"part-(\d+)-of-(\d+)\.parquet")
EMBEDDING, PASSAGE, PASSAGE_INDEX = "embedding", "passage", "passage_index"

DTYPES = ("float32", "float16", "int8")
"""Of stored vectors. A part tells its own by its schema."""

T = TypeVar("T")

Record = dict[str, Any]
"""A part's `counts`, the vectors' `size`, and under `unembedded` the indices of its input rows with none, by reason.

`model` is what opens the model again, with any commit and prefix. `column` and `title` are the columns that it read,
and `passages` says that a row was written for each. A model or a column that was not recorded is None. `side` is
"document", or None if a transformer read the texts with its default prompt and route. `languages` has each one's
share of the part's texts, as found or as named, and `normalizer_version` is that by which the model read them.
Version 1 has neither.
"""


def _from_version_1(record: Record) -> Record:
    """Embeddings did not all say how they were made, nor count their passages. Predictions have no `size`."""
    if "size" in record:
        record = {"model": None, "column": None, "title": None, "passages": False, "side": None} | record
        record["counts"] = {"passages": record["counts"]["rows"]} | record["counts"]
    return record


FORMAT = Format(_from_version_1)


def added_columns(passages: bool) -> tuple[str, ...]:
    """Those that a part has beyond the input's."""
    return (EMBEDDING, PASSAGE, PASSAGE_INDEX) if passages else (EMBEDDING,)


def stored_as(vectors: NDArray[np.float32], dtype: str) -> NDArray:
    """int8 keeps the direction alone: each vector is scaled so that its largest component is 127 or -127.

    float16 makes a component that is beyond its range infinite.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        if dtype != "int8":
            return vectors.astype(dtype, copy=False)
        scaled = vectors * (127 / np.abs(vectors).max(axis=-1, keepdims=True).clip(1e-30))
        return np.rint(scaled, out=scaled).astype(np.int8)


def dtype_of(schema: pa.Schema) -> str:
    stored = schema.field(EMBEDDING).type.value_type
    return next((dtype for dtype in DTYPES if pa.type_for_alias(dtype) == stored), "float32")


def part_name(index: int, count: int) -> str:
    """Names sort in the input's order."""
    width = max(5, len(str(count)))
    return f"part-{index:0{width}}-of-{count:0{width}}.parquet"


def _with_parquet(file: AnyPath, read: Callable[[pq.ParquetFile], T]) -> T:
    def opened(filesystem: object, path: object) -> T:
        with pq.ParquetFile(path, filesystem=filesystem) as parquet:
            return read(parquet)

    return file.call(opened) if isinstance(file, RemotePath) else opened(None, file)


def read_schema(file: AnyPath) -> pa.Schema:
    return _with_parquet(file, lambda parquet: parquet.schema_arrow)


def read_part(file: AnyPath, columns: Sequence[str]) -> pa.Table:
    return _with_parquet(file, lambda parquet: parquet.read(list(columns)).select(list(columns)))


def rows_at(rows: pa.Table, places: Sequence[int] | np.ndarray) -> pa.Table:
    """`take`, by slices, for Arrow cannot take from some types that a user's columns may have, such as string views."""
    runs = np.split(places, np.flatnonzero(np.diff(places) != 1) + 1) if len(places) else []
    return pa.concat_tables([rows[:0], *(rows.slice(run[0], len(run)) for run in runs)]).combine_chunks()


def first_passages(rows: pa.Table) -> pa.Table:
    return rows_at(rows, np.flatnonzero(rows[PASSAGE_INDEX].to_numpy() == 0))


def read_record(file: AnyPath) -> Record:
    """Empty for a file that is no part."""
    try:
        return FORMAT.upgraded(json.loads(read_schema(file).metadata[b"semcomp"]), file)
    except (OSError, pa.ArrowException, KeyError, TypeError):
        return {}
