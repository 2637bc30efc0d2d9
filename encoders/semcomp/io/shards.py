"""Prepared shards: a folder of Arrow IPC files and the manifest that lists them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from semcomp.errors import UserError, needing_memory
from semcomp.io.atomic import needing_room
from semcomp.io.formats import Format, with_normalizer_version
from semcomp.io.paths import AnyPath, Location, RemotePath, as_path, sizes

FORMAT = Format(with_normalizer_version)
MANIFEST = "manifest.json"
SPLITS = ("train", "dev", "test")


def read_shard(path: AnyPath) -> pa.Table:
    """The file's rows. From a disk they are mapped into memory rather than copied."""
    try:
        with needing_memory(path):
            source = path.read_bytes() if isinstance(path, RemotePath) else pa.memory_map(str(path))
            return pa.ipc.open_file(source).read_all()
    except (OSError, pa.ArrowInvalid):
        raise UserError(f"The shard {path} is missing or damaged; delete its folder and prepare it again.") from None


def read_batch(path: AnyPath, index: int) -> pa.RecordBatch:
    """One record batch of an Arrow IPC file, with no others fetched."""

    def read(stream: pa.NativeFile) -> pa.RecordBatch:
        with stream:
            return pa.ipc.open_file(stream).get_batch(index)

    if isinstance(path, RemotePath):
        return path.call(lambda filesystem, name: read(filesystem.open_input_file(name)))
    return read(pa.OSFile(str(path)))


def write_arrow(table: pa.Table, path: AnyPath) -> int:
    """Write an uncompressed Arrow IPC file, which can be mapped into memory, and give its size."""
    buffer = pa.BufferOutputStream()
    with pa.ipc.new_file(buffer, table.schema) as writer:
        writer.write_table(table.combine_chunks())
    with needing_room(path):
        path.write_bytes(data := buffer.getvalue())
    return len(data)


@dataclass(frozen=True)
class Split:
    """Shard files, and the number of rows in each."""

    files: Sequence[AnyPath]
    rows: Sequence[int]

    def __len__(self) -> int:
        return sum(self.rows)

    def __add__(self, other: Split) -> Split:
        return Split([*self.files, *other.files], [*self.rows, *other.rows])

    def tables(self) -> Iterator[pa.Table]:
        return map(read_shard, self.files)

    def share(self, rank: int, workers: int) -> Iterator[pa.Table]:
        """One worker's part of the rows. The parts together hold every row once."""
        start, stop = len(self) * rank // workers, len(self) * (rank + 1) // workers
        for file, rows in zip(self.files, self.rows, strict=True):
            if max(start, 0) < min(stop, rows):
                yield read_shard(file)[max(start, 0) : stop]
            start, stop = start - rows, stop - rows

    def token_counts(self, column: str | None = None) -> Counter[str]:
        """Of one column, or of every sentence."""
        counts: Counter[str] = Counter()
        for table in self.tables():
            for name in table.schema.names:
                if name == column or (not column and name.endswith("tokens")):
                    words, numbers = pc.value_counts(pc.list_flatten(table[name])).flatten()
                    counts.update(dict(zip(words.to_pylist(), numbers.to_pylist(), strict=True)))
        return counts


class Shards:
    """A prepared corpus."""

    def __init__(self, folder: Location) -> None:
        self.folder = as_path(folder)
        self.manifest = FORMAT.read(self.folder / MANIFEST)

    @property
    def rows(self) -> dict[str, int]:
        return {name: split["kept"] for name, split in self.manifest["splits"].items()}

    @property
    def columns(self) -> list[str]:
        return list(self.manifest["schema"])

    @property
    def has_trees(self) -> bool:
        """Whether any training sentence has its tree."""
        return "left" in self.columns and self.manifest["splits"].get("train", {}).get("trees") != 0

    @property
    def parsed(self) -> bool:
        """Whether every sentence has its tree."""
        return "left" in self.columns and not any(split.get("unparsed") for split in self.manifest["splits"].values())

    def split(self, name: str) -> Split:
        """One split, which is empty if the corpus lacks it; or `all` of them."""
        splits = self.manifest["splits"]
        shards = [shard for split in splits if name in (split, "all") for shard in splits[split]["shards"]]
        return Split([self.folder / shard["file"] for shard in shards], [shard["rows"] for shard in shards])

    def whole(self) -> bool:
        """Whether every shard is there at its recorded size."""
        found = sizes(self.folder)
        return all(
            found.get(self.folder / shard["file"]) == shard["bytes"]
            for split in self.manifest["splits"].values()
            for shard in split["shards"]
        )
