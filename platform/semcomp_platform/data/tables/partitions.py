"""The columns that Spark, Hive and pyarrow keep in folders' names, as `key=value/`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePath
from urllib.parse import unquote

import pyarrow as pa

from semcomp.io.paths import AnyPath
from semcomp_platform.data.tables.parquet import opened

Partition = tuple[tuple[str, pa.Scalar], ...]

_NULL = "__HIVE_DEFAULT_PARTITION__"


def _typed(values: list[str | None]) -> pa.Array:
    """A type is taken only if it gives back each value's spelling, so `007` and `1.10` stay text."""
    texts = pa.array(values, pa.large_string())
    for kind, spelt in (
        (pa.int64(), str),
        (pa.float64(), repr),
        (pa.date32(), str),
        (pa.bool_(), lambda b: str(b).lower()),
    ):
        with suppress(pa.ArrowInvalid, ValueError, OverflowError):
            typed = texts.cast(kind)
            if all(text is None or spelt(value) == text for text, value in zip(values, typed.to_pylist(), strict=True)):
                return typed
    return texts


def _known_as_text(file: AnyPath) -> set[str]:
    """pandas records the types of all of a frame's columns, in each of its Parquet files."""
    with suppress(OSError, pa.ArrowException, KeyError, TypeError, ValueError), opened(file) as parquet:
        columns = parquet.schema_arrow.pandas_metadata["columns"]
        return {column["name"] for column in columns if column["pandas_type"] in ("unicode", "object")}
    return set()


def _pairs(path: PurePath) -> dict[str, str]:
    folders = (folder.partition("=") for folder in path.parts[:-1])
    return {unquote(key): unquote(value) for key, equals, value in folders if key and equals}


def partitions_of(root: AnyPath, paths: Sequence[PurePath]) -> dict[PurePath, Partition]:
    """Each file has every key, and each key one type."""
    by_file = [_pairs(path) for path in paths]
    keys, columns = list(dict.fromkeys(key for pairs in by_file for key in pairs)), {}
    as_text = _known_as_text(root / paths[0].as_posix()) if keys else set()
    for key in keys:
        values = [None if pairs.get(key, _NULL) == _NULL else pairs[key] for pairs in by_file]
        columns[key] = pa.array(values, pa.large_string()) if key in as_text else _typed(values)
    return {path: tuple((key, columns[key][index]) for key in keys) for index, path in enumerate(paths)}
