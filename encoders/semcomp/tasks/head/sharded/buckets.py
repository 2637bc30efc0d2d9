"""Shuffling a table's shards into buckets, each of which is a random sample that fits in memory.

Tables are often sorted by label or by date, and gradient descent would forget the first rows by the last.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from semcomp.io.atomic import atomic_write
from semcomp.io.paths import AnyPath
from semcomp.io.shards import read_batch, read_shard
from semcomp.sentences import row_lengths
from semcomp.tasks.classification.targets import Number, Target
from semcomp.text.hashing.overlap import Hashes, hashes_of, texts_of, union

BUCKET_TOKENS, BUCKET_ROWS = 400_000, 20_000
SHARDS_TOGETHER = 64
"""A bucket draws on so many shards at most, evenly spaced in the table, so the reads do not grow with its square."""
DEV_ROW, HELD = "dev_row", "held"
"""The columns that rows gain: their place in dev or -1, and whether choices are made on them."""


def is_labelled(target: Target, rows: pa.Table) -> np.ndarray:
    return rows[target.column].is_valid().to_numpy(zero_copy_only=False)


def used_rows(target: Target, rows: pa.Table) -> pa.Table:
    """Those that have a target, or can be given one by a teacher."""
    return rows if "teacher" in rows.schema.names else target.labelled(rows)


def _labels(target: Target, rows: pa.Table) -> np.ndarray:
    """[rows, outputs] whether each row has each label. A number counts as one label."""
    has, known = np.zeros((len(rows), target.outputs), bool), is_labelled(target, rows)
    has[known] = isinstance(target, Number) or target.read(target.labelled(rows)) > 0
    return has


class Measure(NamedTuple):
    """Of a shard's used rows. `labels` has the rows of each, and `seen` the hashes of all the shard's texts."""

    rows: int
    labelled: int
    tokens: int
    labels: np.ndarray
    seen: Hashes
    digest: str


def measure(target: Target, shard: AnyPath) -> Measure:
    whole, digest = read_shard(shard), hashlib.sha256()
    for buffer in (buffer for column in whole.columns for chunk in column.chunks for buffer in chunk.buffers()):
        digest.update(buffer or b"")
    rows, seen = used_rows(target, whole), union(hashes_of(texts_of([whole])))
    labelled, tokens = int(is_labelled(target, rows).sum()), int(row_lengths(rows).sum())
    return Measure(len(rows), labelled, tokens, _labels(target, rows).sum(axis=0), seen, digest.hexdigest())


class Bucket(NamedTuple):
    """The record batch at `place` of each of the `files`."""

    files: Sequence[AnyPath]
    place: int

    def read(self) -> pa.Table:
        return pa.Table.from_batches([read_batch(file, self.place) for file in self.files]).combine_chunks()


class Hand(NamedTuple):
    """The shard `number`, which is dealt to so many `buckets` in the file `out`. `dev_row` is its first, or -1."""

    number: int
    shard: AnyPath
    dev_row: int
    buckets: int
    out: AnyPath


def plan(
    shards: Sequence[AnyPath], measures: Sequence[Measure], dev: int, folder: AnyPath
) -> tuple[list[Hand], list[Bucket]]:
    """The last `dev` shards are dev's. The groups take turns among the buckets, so the first few are a fair sample."""
    groups, hands, buckets = -(-len(shards) // SHARDS_TOGETHER), list[Hand](), list[Bucket]()
    firsts = [-1] * (len(shards) - dev) + np.cumsum([0, *(one.rows for one in measures[len(shards) - dev :])]).tolist()
    for numbers in (range(group, len(shards), groups) for group in range(groups)):
        tokens, rows = (sum(getattr(measures[number], size) for number in numbers) for size in ("tokens", "rows"))
        count = max(-(-tokens // BUCKET_TOKENS), -(-rows // BUCKET_ROWS), 1)
        dealt = [Hand(n, shards[n], firsts[n], count, folder / f"{n}.arrow") for n in numbers]
        hands += dealt
        buckets += [Bucket([hand.out for hand in dealt], place) for place in range(count)]
    return hands, sorted(buckets, key=lambda bucket: bucket.place)


@dataclass(frozen=True)
class Dealer:
    """Writes a record batch for each bucket, and a last one of examples: copies of some rows of every label.

    chances:    for each label, that of its row being an example
    hold_tenth: a tenth of the other rows are held out beside dev's, with their copies and their groups
    """

    target: Target
    seed: int
    chances: np.ndarray
    hold_tenth: bool

    def _tenth(self, rows: pa.Table) -> np.ndarray:
        keys = hashes_of(rows["text"].to_pylist())
        if "group" in rows.schema.names:
            keys = np.where(groups := rows["group"].to_numpy().view(np.uint64), groups, keys)
        return keys % 10 == 0

    def __call__(self, hand: Hand) -> None:
        if hand.out.exists():
            return
        rows, random = used_rows(self.target, read_shard(hand.shard)), np.random.default_rng([self.seed, hand.number])
        places = np.arange(len(rows)) + hand.dev_row if hand.dev_row >= 0 else np.full(len(rows), -1)
        held = (places >= 0) | (self.hold_tenth and self._tenth(rows))
        examples = ~held & (random.random(len(rows)) < (_labels(self.target, rows) * self.chances).max(axis=1))
        rows = rows.append_column(DEV_ROW, pa.array(places)).append_column(HELD, pa.array(held))
        owners = (random.permutation(len(rows)) + random.integers(hand.buckets)) % hand.buckets
        options = pa.ipc.IpcWriteOptions(compression="lz4")
        with atomic_write(hand.out) as draft, pa.ipc.new_file(str(draft), rows.schema, options=options) as writer:
            for mask in [*(owners == bucket for bucket in range(hand.buckets)), examples]:
                columns = [column.combine_chunks() for column in rows.filter(mask).columns]
                writer.write_batch(pa.record_batch(columns, schema=rows.schema))


def examples_of(hands: Sequence[Hand]) -> pa.Table:
    return pa.Table.from_batches([read_batch(hand.out, hand.buckets) for hand in hands])
