"""A Parquet file."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from io import DEFAULT_BUFFER_SIZE

import pyarrow as pa
import pyarrow.parquet as pq

from semcomp.io.files import suffix_of
from semcomp.io.paths import AnyPath
from semcomp_platform.data.tables.columns import CHUNK_ROWS, find_column, require_columns, require_distinct
from semcomp_platform.data.tables.faults import OnBadRow
from semcomp_platform.data.tables.formats import PARQUET

_COLUMN_BUFFER = 1 << 20


def evenly(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Chunks of the same sizes however the rows were grouped. Tables with no rows give one empty chunk."""
    held = None
    for table in tables:
        held = table if held is None else pa.concat_tables([held, table])
        while len(held) > CHUNK_ROWS:
            yield held[:CHUNK_ROWS]
            held = held[CHUNK_ROWS:]
    yield held


@contextmanager
def opened(path: AnyPath) -> Iterator[pq.ParquetFile]:
    """Spark's timestamps are read in microseconds, its own unit: nanoseconds overflow after the year 2262."""
    with path.open("rb", DEFAULT_BUFFER_SIZE) as stream:
        yield pq.ParquetFile(
            stream,
            buffer_size=_COLUMN_BUFFER,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",
            page_checksum_verification=True,
        )


def row_groups(path: AnyPath) -> list[int]:
    """The number of rows in each."""
    with opened(path) as file:
        return [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]


def read_parquet(
    path: AnyPath, wanted: Mapping[str, str], encoding: str, on_bad: OnBadRow, groups: range | None = None
) -> Iterator[pa.Table]:
    with opened(path) as file:
        schema = file.schema_arrow
        require_distinct(schema.names, path)
        require_columns(schema.names, wanted, path)

        def batches() -> Iterator[pa.Table]:
            yield pa.Table.from_batches([], schema)
            # A batch of nested dictionaries cannot span two row groups.
            for group in range(file.num_row_groups) if groups is None else groups:
                for batch in file.iter_batches(CHUNK_ROWS, [group]):
                    batch.validate(full=True)
                    yield pa.Table.from_batches([batch], schema)

        yield from evenly(batches())


def class_names(schema: pa.Schema, column: str) -> list[str] | None:
    """The names of a column that Hugging Face's `datasets` wrote as a `ClassLabel`, or as lists of them."""
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        feature = features[find_column(schema.names, column, "The table")]
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        return [str(name) for name in feature["names"]] if feature["_type"] == "ClassLabel" else None
    except (AttributeError, LookupError, TypeError, ValueError):
        return None


def stored_class_names(path: AnyPath, column: str) -> list[str]:
    """`class_names` of any file. One that is damaged has none, and is refused when it is read."""
    with suppress(OSError, pa.ArrowException):
        if suffix_of(path) in PARQUET:
            with opened(path) as file:
                return class_names(file.schema_arrow, column) or []
    return []
