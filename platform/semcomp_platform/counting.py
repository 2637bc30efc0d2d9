"""Learning by counting, on Ray Data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from semcomp.folder import load_model
from semcomp.publish import needing_room
from semcomp.shards import read_shard
from semcomp.storage import Place, remove_folder
from semcomp_platform.cluster import Cluster
from semcomp_platform.job import Job
from semcomp_platform.parts import map_parts, write_part

SHARDS_TOGETHER = 10
"""A tally that spreads is of so many shards, and as many slices are cut from it as there are tallies."""


def count(cluster: Cluster, job: Job) -> None:
    """Tallies that spread meet in files and not in the object store, so memory does not grow with the corpus."""
    files = job.train.files
    if not job.task.spreads:
        job.settle(map_parts(cluster, job.tally, files, "Counting"))
        return
    groups = math.ceil(len(files) / SHARDS_TOGETHER)
    exchange = _Exchange(job.start, job.out / ".tallies", groups)
    try:
        if isinstance(exchange.folder, Path):
            exchange.folder.mkdir(exist_ok=True)
        map_parts(cluster, exchange.tally, [(group, files[group::groups]) for group in range(groups)], "Counting")
        job.settle(list(map(read_shard, map_parts(cluster, exchange.condense, range(groups), "Summing"))))
    finally:
        remove_folder(exchange.folder)


@dataclass(frozen=True)
class _Exchange:
    model: Place
    folder: Place
    groups: int

    def tally(self, part: tuple[int, Sequence[Place]]) -> None:
        """Writes a file whose record batch i has the keys that leave i over."""
        (group, shards), model = part, load_model(self.model)
        table = model.task.tally(model.backbone, pa.concat_tables(map(read_shard, shards)))
        slices = table["key"].to_numpy() % self.groups
        (rows,), stream = table.combine_chunks().take(slices.argsort()).to_batches(), pa.BufferOutputStream()
        sizes = np.bincount(slices, minlength=self.groups)
        with pa.ipc.new_file(stream, rows.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
            for stop, size in zip(sizes.cumsum(), sizes, strict=True):
                writer.write_batch(rows.slice(stop - size, size))
        with needing_room(path := self.folder / f"{group}.tally"):
            path.write_bytes(stream.getvalue())

    def condense(self, index: int) -> Place:
        tallies = [pa.table(_batch(self.folder / f"{group}.tally", index)) for group in range(self.groups)]
        write_part(load_model(self.model).task.condense(tallies), path := self.folder / f"{index}.sum")
        return path


def _batch(file: Place, index: int) -> pa.RecordBatch:
    def read(stream: pa.NativeFile) -> pa.RecordBatch:
        with stream:
            return pa.ipc.open_file(stream).get_batch(index)

    if isinstance(file, Path):
        return read(pa.OSFile(str(file)))
    return file.call(lambda filesystem, path: read(filesystem.open_input_file(path)))
