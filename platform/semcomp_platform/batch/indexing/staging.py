"""Documents that are cut into passages and wait to be embedded, in files that any worker can read."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from semcomp.io.files import fingerprint
from semcomp.io.paths import AnyPath
from semcomp.io.shards import read_shard, write_arrow
from semcomp.readers import Chunk, Document
from semcomp.search.stored.rows import Record
from semcomp.search.stored.version import Version

PART_PASSAGES = 4096

_CHUNKS = pa.list_(pa.struct({"text": pa.string(), "heading": pa.string(), "page": pa.int32()}))
_RECORDS = pa.schema(
    {"key": pa.string(), "row": pa.int64(), "digest": pa.string(), "title": pa.string(), "chunks": _CHUNKS}
)

T = TypeVar("T")


class Part(NamedTuple):
    file: AnyPath
    passages: int
    characters: int

    def read(self) -> tuple[list[Record], pa.Table]:
        """The documents, and the user's columns with a row for each."""
        rows = read_shard(self.file)
        records = [
            Record(key, row, digest, Document(title, [Chunk(**chunk) for chunk in chunks]))
            for key, row, digest, title, chunks in zip(*rows.select(_RECORDS.names).to_pydict().values(), strict=True)
        ]
        return records, pa.Table.from_struct_array(rows["columns"])


def stage(records: Sequence[Record], columns: pa.Table, folder: AnyPath) -> Part:
    """The same documents get the same name, by which a command that was killed finds the rows that it made of them."""
    name = fingerprint([(key, row, digest or uuid.uuid4().hex) for key, row, digest, _ in records])
    values = [(key, row, digest, document.title, document.chunks) for key, row, digest, document in records]
    rows = pa.table(list(map(list, zip(*values, strict=True))), schema=_RECORDS)
    folder.mkdir(parents=True, exist_ok=True)
    write_arrow(rows.append_column("columns", columns.to_struct_array()), file := folder / name)
    chunks = [chunk for record in records for chunk in record.document.chunks]
    return Part(file, len(chunks), sum(len(chunk.text) for chunk in chunks))


def in_groups(weighted: Iterable[tuple[T, float]], limit: float) -> Iterator[list[T]]:
    """Runs of items, each of which ends once its weights have reached the limit."""
    group, total = list[T](), 0.0
    for item, weight in weighted:
        group.append(item)
        if (total := total + weight) >= limit:
            yield group
            group, total = [], 0
    if group:
        yield group


def restage(version: Version, keys: Iterable[str], folder: AnyPath) -> list[Part]:
    """Documents that the index holds, with no need of their source."""
    found, counts = pc.value_counts(version.scan(["key"])["key"]).flatten()
    passages = dict(zip(found.to_pylist(), counts.to_pylist(), strict=True))
    groups = in_groups(((key, passages[key]) for key in sorted(keys)), PART_PASSAGES)
    return [stage(*version.documents(group), folder) for group in groups]
