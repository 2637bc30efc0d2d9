"""Fitting a model to counts: map over the shards, combine, and finalise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np
import pyarrow as pa

from semcomp.io.atomic import needing_room
from semcomp.io.paths import AnyPath, remove_folder
from semcomp.io.shards import read_batch, read_shard, write_arrow
from semcomp.serialization.loading import load_model
from semcomp.text.rare_words import RareWords
from semcomp.training.learners.learner import Compute, Curves, Learned, Learner, Tally
from semcomp.training.loop import gathered_outcomes

SHARDS_TOGETHER = 10
"""A tally that spreads is of so many shards, and as many slices are cut from it as there are tallies."""


class CountingLearner(Learner):
    settings: ClassVar = {"seed"}

    def learn(self, compute: Compute) -> Curves:
        job = self.job
        model: Any = load_model(job.start)
        if model.task.spreads:
            model.task.settle(self._spread(compute))
        else:
            model.task.settle(compute.map(Tally(job.start), job.train.files, "Counting", len(job.train)))
        if salt := model.about.get("salt"):
            model.task.hide_words(model.backbone, RareWords(job.train.tables, salt))
        job.finish(model, Learned({"steps": 0, "epochs": 1}, gathered_outcomes(model, job.dev)))
        yield from ()

    def _spread(self, compute: Compute) -> list[pa.Table]:
        """Tallies that spread meet in files and not in the object store, so memory does not grow with the corpus."""
        files, rows = self.job.train.files, len(self.job.train)
        groups = math.ceil(len(files) / SHARDS_TOGETHER)
        exchange = _Exchange(self.job.start, self.job.out / ".tallies", groups)
        try:
            exchange.folder.mkdir(parents=True, exist_ok=True)
            compute.map(exchange.tally, [(group, files[group::groups]) for group in range(groups)], "Counting", rows)
            return list(map(read_shard, compute.map(exchange.condense, range(groups), "Summing", rows)))
        finally:
            remove_folder(exchange.folder)


@dataclass(frozen=True)
class _Exchange:
    model: AnyPath
    folder: AnyPath
    groups: int

    def tally(self, part: tuple[int, Sequence[AnyPath]]) -> None:
        """Writes a file whose record batch i has the keys that leave i over."""
        (group, shards), model = part, load_model(self.model)
        table = cast(Any, model.task).tally(model.backbone, pa.concat_tables(map(read_shard, shards)))
        slices = table["key"].to_numpy() % self.groups
        (rows,), stream = table.combine_chunks().take(slices.argsort()).to_batches(), pa.BufferOutputStream()
        sizes = np.bincount(slices, minlength=self.groups)
        with pa.ipc.new_file(stream, rows.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
            for stop, size in zip(sizes.cumsum(), sizes, strict=True):
                writer.write_batch(rows.slice(stop - size, size))
        with needing_room(path := self.folder / f"{group}.tally"):
            path.write_bytes(stream.getvalue())

    def condense(self, index: int) -> AnyPath:
        tallies = [pa.table(read_batch(self.folder / f"{group}.tally", index)) for group in range(self.groups)]
        write_arrow(cast(Any, load_model(self.model).task).condense(tallies), path := self.folder / f"{index}.sum")
        return path
