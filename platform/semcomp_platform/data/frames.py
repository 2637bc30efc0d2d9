"""Tables in memory as sources. Each is written as Parquet, and then read as any file is."""

import hashlib
import io
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from semcomp.errors import UserError, unknown
from semcomp.io.atomic import needing_room
from semcomp.io.files import digest, fingerprint
from semcomp.io.hashes import stand_in_for
from semcomp.io.paths import Location, RemotePath, sizes
from semcomp.io.scratch import scratch_folder
from semcomp.text.normalization.surrogates import without_surrogates
from semcomp_platform.data.sources.directory import existing
from semcomp_platform.data.splits import split_called

Source = Any
"""A path or URI; a pandas or polars frame, an Arrow table, a Hugging Face dataset, a dict of columns, a list of rows or
of texts; or a dict of those by split."""

PAIR_COLUMNS = ("sentence1", "sentence2")

_KINDS = (
    "a path, a pandas or polars frame, an Arrow table, a Hugging Face dataset, a dict of columns, or a dict of those"
)

log = logging.getLogger(__name__)


def _is_location(value: object) -> bool:
    return isinstance(value, str | os.PathLike | RemotePath)


def is_frame(source: Source) -> bool:
    return not (source is None or _is_location(source))


def _is(value: object, module: str, *names: str) -> bool:
    """Without importing a library that the caller has not."""
    return module in sys.modules and isinstance(value, tuple(getattr(sys.modules[module], name) for name in names))


def _is_table(value: object) -> bool:
    """As opposed to a column."""
    frames = ("pandas", "DataFrame"), ("polars", "DataFrame", "LazyFrame"), ("datasets", "Dataset")
    rows = isinstance(value, list) and bool(value) and isinstance(value[0], Mapping)
    return rows or isinstance(value, Mapping | pa.Table | pa.RecordBatch) or any(_is(value, *kind) for kind in frames)


def _encodable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_encodable(key): _encodable(item) for key, item in value.items()}
    if isinstance(value, str):
        return without_surrogates(value)
    is_list = isinstance(value, list | tuple | set) or _is(value, "numpy", "ndarray")
    return list(map(_encodable, value)) if is_list else value


def _column(name: str, values: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if _is(values, "polars", "Series"):
        return values.to_arrow()
    if isinstance(values, str | bytes | Mapping | set) or not hasattr(values, "__len__"):
        raise UserError(f"The column {name!r} is {type(values).__name__}; give a list of its values.")
    try:
        return pa.array(values, from_pandas=True)
    except UnicodeError:
        return _column(name, [_encodable(value) for value in values])
    except (pa.ArrowException, OverflowError):
        import pandas

        log.warning(f"The column {name!r} holds values of no one Arrow type, so each is taken as its text.")
        return pa.array(
            [None if pandas.isna(value) is True else _encodable(str(value)) for value in values], pa.string()
        )


def _of_columns(names: Sequence[object], columns: Sequence[Any]) -> pa.Table:
    labels = list(map(str, names))
    if repeated := [name for name in labels if labels.count(name) > 1]:
        raise UserError(f"The frame has several columns named {repeated[0]!r}; rename all but one.")
    arrays = [_column(name, values) for name, values in zip(labels, columns, strict=True)]
    if len({len(array) for array in arrays}) > 1:
        lengths = ", ".join(f"{name!r} {len(array):,}" for name, array in zip(labels, arrays, strict=True))
        raise UserError(f"The columns differ in length ({lengths}); give each a value for every row.")
    return pa.table(arrays, labels)


def as_arrow(frame: Any, column: str = "text") -> pa.Table:
    """A plain list or series of texts becomes `column`. A pandas index is kept if it has a name of its own."""
    if isinstance(frame, pa.Table | pa.RecordBatch):
        return pa.table(frame)
    if _is(frame, "polars", "DataFrame", "LazyFrame"):
        return frame.lazy().collect().to_arrow()
    if _is(frame, "datasets", "Dataset"):
        return frame.with_format("arrow")[:]
    if _is(frame, "pandas", "DataFrame"):
        if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
            frame = frame.reset_index(named)
        return _of_columns(list(frame.columns), [values for _, values in frame.items()])
    if isinstance(frame, Mapping):
        return _of_columns(list(frame), list(frame.values()))
    if isinstance(frame, list | tuple) and frame and all(isinstance(row, Mapping) for row in frame):
        names = list(dict.fromkeys(name for row in frame for name in row))
        return _of_columns(names, [[row.get(name) for row in frame] for name in names])
    if isinstance(frame, list | tuple) or getattr(frame, "ndim", None) == 1 or _is(frame, "polars", "Series"):
        return _of_columns([column], [frame])
    raise UserError(f"The source is {type(frame).__name__}; give {_KINDS} by split.")


def pairs_as_columns(source: Source, columns: Sequence[str]) -> Source:
    """A list of pairs of texts becomes two columns. Any other source stays as it is."""
    is_list = isinstance(source, list | tuple) and bool(source)
    if not (is_list and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in source)):
        return source
    return dict(zip(columns if len(columns) == 2 else PAIR_COLUMNS, map(list, zip(*source, strict=True)), strict=True))


def collected(source: Source) -> Source:
    """A lazy frame's rows, which might come in another order if it were run twice."""
    return source.collect() if _is(source, "polars", "LazyFrame") else source


def in_kind_of(source: Source, table: pa.Table, added: Sequence[str]) -> Any:
    """A pandas or polars frame or an Arrow table with the `added` columns of `table`; for any other source, `table`."""
    if _is(source, "pandas", "DataFrame"):
        return source.assign(**{name: table[name].to_pandas().set_axis(source.index) for name in added})
    if _is(source, "polars", "DataFrame"):
        return source.hstack(sys.modules["polars"].DataFrame(table.select(added)))
    if isinstance(source, pa.Table):
        for name in added:
            source = source.append_column(name, table[name])
        return source
    return table


class _Sha256Sink(io.RawIOBase):
    def __init__(self) -> None:
        self.hash = hashlib.sha256()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.hash.update(data)
        return len(data)


def _write(frame: Any, file: Path, column: str, columns: Collection[str] | None) -> None:
    """Any but the `columns` keep their names alone. The file has the whole frame's digest, whichever those are."""
    table = as_arrow(frame, column)
    used = {name.strip().casefold() for name in (table.column_names if columns is None else columns)}
    try:
        if unused := [place for place, name in enumerate(table.column_names) if name.strip().casefold() not in used]:
            pq.write_table(table, whole := _Sha256Sink())
            stand_in_for(file, whole.hash.hexdigest())
            for place in unused:
                table = table.set_column(place, table.column_names[place], pa.nulls(len(table), pa.string()))
        pq.write_table(table, file)
    except pa.ArrowException as error:
        raise UserError(f"The frame cannot be stored as Parquet ({error}); drop or convert that column.") from None


def _write_splits(splits: Mapping[str, Any], folder: Path, column: str, columns: Collection[str] | None) -> None:
    folder.mkdir()
    for name, source in splits.items():
        if (split := split_called(str(name))) is None:
            raise unknown("split", str(name), ("train", "dev", "validation", "test"))
        if any(folder.glob(f"{split}*")):
            raise UserError(f"The source has two {split} splits; join them into one.")
        if not _is_location(source):
            _write(source, folder / f"{split}.parquet", column, columns)
        elif (path := existing(source, f"source[{name!r}]")).is_dir():
            shutil.copytree(path, folder / split)
        else:
            suffixes = path.suffixes[-2:] if path.suffix.lower() in (".gz", ".zst") else [path.suffix]
            shutil.copyfile(path, folder / (split + "".join(suffixes)))


@contextmanager
def located(
    source: Source,
    column: str = "text",
    splits: bool = True,
    folder: Path | None = None,
    columns: Collection[str] | None = None,
) -> Iterator[Location | None]:
    """The source as a path. A frame, or its `columns`, is copied into `folder`, or else kept for the block alone.

    An error in the block speaks of a frame, not its copy.
    """
    if not is_frame(source):
        yield source
        return
    if folder is None:
        with scratch_folder() as folder, located(source, column, splits, folder, columns) as copy:
            yield copy
        return
    parts = source.values() if isinstance(source, Mapping) else ()
    by_split = bool(parts) and all(_is_table(one) or _is_location(one) for one in parts)
    if by_split and not splits:
        raise UserError(f"The source has the splits {', '.join(map(str, source))}; give one of them.")
    with needing_room(folder), tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        (draft := Path(scratch, "copy")).mkdir()
        name = "frames" if by_split else "frame.parquet"
        (_write_splits if by_split else _write)(source, draft / name, column, columns)
        # Named by its contents, so that it takes the place of no other that a run may resume from.
        path = folder / fingerprint([digest(sizes(draft)), sorted(columns or ())]) / name
        if not path.exists():
            draft.rename(path.parent)
    try:
        yield path
    except UserError as error:
        message = str(error).replace(f"{path}{os.sep}", "the frame ").replace(str(path), "the frame")
        if message != str(error):
            message = message.replace(".parquet", "")
            error.args = (message[0].upper() + message[1:],)
        raise
