"""Derived columns: whatever a model's components ask to have computed once, and kept with the shards."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import torch

from semcomp.component import DerivedColumn, Resources
from semcomp.errors import UserError
from semcomp.io.atomic import atomic_write
from semcomp.io.files import fingerprint
from semcomp.io.paths import AnyPath, remove_folder
from semcomp.io.shards import Shards, read_shard, write_arrow
from semcomp.registry import components_of
from semcomp.serialization.config import read_config
from semcomp.serialization.loading import load_model
from semcomp_platform.data.shards import describe, reuse_or_build, rewritten, write_shard
from semcomp_platform.data.trees import parse_shards, parser_digest
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import Pool, map_shards

log = logging.getLogger(__name__)


def declared_columns(parts: dict[str, Any], resources: Resources) -> Iterator[DerivedColumn]:
    """`parts` is a recipe's values, or a model's config."""
    for kind, config in components_of(parts):
        yield from kind.derived_columns(config, resources)


@dataclass
class ColumnStage:
    """Keeps each stage's shards under `home`, by a fingerprint of all that went into them."""

    cluster: Cluster
    home: AnyPath
    resources: Resources

    def before_setup(self, shards: Shards, parts: dict[str, Any]) -> Shards:
        """With the columns that need no model."""
        for column in declared_columns(parts, self.resources):
            if not column.uses_model:
                shards = self._with_column(shards, column, None)
        return shards

    def for_model(self, shards: Shards, model: AnyPath, split: str = "all", reparse: bool = False) -> Shards:
        """With all that the model reads. `reparse` sets the corpus's own tokens and trees aside."""
        parts = read_config(model)[1]["model"]
        shards = self.before_setup(shards, parts)
        if reparse or (parts["parser"] and not shards.parsed):
            shards = parse_shards(self.cluster, shards, model, split, self.home, keep=not reparse)
        for column in declared_columns(parts, self.resources):
            if column.uses_model:
                shards = self._with_column(shards, column, model, [parts["parser"], parser_digest(model)])
        return shards

    def cached(self, identity: Any, make: Callable[[], pa.Table]) -> pa.Table:
        """`Context.cached`. The table is stored as one shard."""

        def build(folder: AnyPath) -> dict[str, Any]:
            with torch.random.fork_rng(devices=[]):
                rows = make()
            facts = {"kept": len(rows), "shards": [write_shard(rows, folder / "train-00000.arrow")]}
            return {"schema": describe(rows.schema), "splits": {"train": facts}}

        key = fingerprint(identity)
        return next(reuse_or_build(key, build, self.home / key).split("train").tables())

    def _with_column(
        self, shards: Shards, column: DerivedColumn, model: AnyPath | None, more: Sequence[Any] = ()
    ) -> Shards:
        identity = fingerprint([shards.manifest["fingerprint"], column.name, column.identity(), *more])
        finished = self.home / f".{identity}.values"

        def build(folder: AnyPath) -> dict[str, Any]:
            every, pool = shards.split("all"), Pool(gpus=int(column.uses_gpu and self._has_gpus()))
            done = sum((finished / file.name).is_file() for file in every.files)
            already = f"; of their {len(every.files):,} shards, {done:,} are done already" if done else ""
            log.info(f"Computing the column {column.name} for {len(every):,} rows{already}.")
            work = _Derive(column, model, folder, finished, pool.device)
            entries = map_shards(self.cluster, work, every.files, f"Column {column.name}", pool, rows=len(every))
            return rewritten(shards, folder, entries)

        derived = reuse_or_build(identity, build, self.home / identity)
        remove_folder(finished)
        return derived

    def _has_gpus(self) -> bool:
        """Ray is not started to ask about this machine."""
        if self.cluster.private and not torch.cuda.is_available():
            return False
        return self.cluster.room(gpus_per_worker=1) > 0


@dataclass
class _Derive:
    """A shard's values are kept in `finished` until all are there, so work that is killed goes on where it was."""

    column: DerivedColumn
    model: AnyPath | None
    out: AnyPath
    finished: AnyPath
    device: str

    def __call__(self, shard: AnyPath) -> dict[str, Any]:
        name, rows, kept = self.column.name, read_shard(shard), self.finished / shard.name
        if name in rows.schema.names:
            kind = type(self.column).__name__
            raise UserError(f"The shards have a column {name!r} already; give {kind} another name.")
        if not kept.is_file():
            values = self._values(rows)
            with atomic_write(kept) as draft:
                write_arrow(pa.table({name: values}), draft)
        return write_shard(rows.append_column(name, read_shard(kept)[name]), self.out / shard.name)

    def _values(self, rows: pa.Table) -> pa.Array:
        column = self.column
        if column.uses_gpu:
            column.device = self.device
        if self.model and not hasattr(column, "model"):
            column.model = load_model(self.model)
        # A run's weights must not depend on whether its columns were in the cache.
        with torch.random.fork_rng(devices=[]):
            values = column.compute(rows)
        if len(values) != len(rows):
            raise UserError(
                f"{type(column).__name__} gave {len(values):,} values for {len(rows):,} rows; give one for each."
            )
        return values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(list(values))
