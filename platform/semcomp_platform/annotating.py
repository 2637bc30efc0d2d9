"""Giving shards the `notes` that a task would otherwise work out again at every epoch."""

import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from semcomp.files import digest, fingerprint
from semcomp.folder import load_model
from semcomp.folder_config import read_config
from semcomp.model import Model
from semcomp.registry import TASKS
from semcomp.sentences import Sentences, row_batches
from semcomp.shards import Shards, read_shard
from semcomp.storage import Place
from semcomp_platform.cluster import Cluster
from semcomp_platform.parts import Pool, map_parts
from semcomp_platform.shard_folders import reuse_or_build, rewritten, write_shard

log = logging.getLogger(__name__)


def annotated(cluster: Cluster, shards: Shards, model: Place) -> Shards:
    """Shards that the model has parsed, with the notes of its task if that takes any. They are kept beside those."""
    task = read_config(model)[1]["model"]["task"]
    if not (settings := [task[name] for name in TASKS.find(task["name"]).annotates]):
        return shards
    folders = [Path(value) for value in settings if isinstance(value, str) and Path(value).is_dir()]
    contents = [digest(file for file in folder.iterdir() if file.is_file()) for folder in folders]
    identity = fingerprint([shards.manifest["fingerprint"], task["name"], settings, contents])

    def build(folder: Place) -> dict[str, Any]:
        every = shards.split("all")
        log.info(f"Annotating {len(every):,} texts.")
        return rewritten(
            shards, folder, map_parts(cluster, _Annotate(model, folder), every.files, "Annotating", Pool())
        )

    return reuse_or_build(identity, build, shards.folder.parent / identity)


@dataclass
class _Annotate:
    path: Place
    out: Place

    @cached_property
    def model(self) -> Model:
        return load_model(self.path)

    def __call__(self, shard: Place) -> dict[str, Any]:
        rows = read_shard(shard)
        notes = [own for batch in row_batches(rows) for own in self.model.task.annotate(Sentences.from_rows(batch))]
        return write_shard(rows.append_column("notes", pa.array(notes, pa.list_(pa.string()))), self.out / shard.name)
