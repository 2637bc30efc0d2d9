"""The order of training rows, which depends on the seed and the epoch and not on the number of workers."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from semcomp.io.shards import Split, read_shard
from semcomp.sentences import cut_by_tokens, row_lengths
from semcomp.structure.trees import Indices

WINDOW_ROWS = 200_000
"""Shards are shuffled, and then the rows of this many at a time, which bounds the memory."""


class Shuffled(Split):
    """Files that are each a random sample of the rows, so one at a time is window enough."""


def steps_per_epoch(split: Split, batch_size: int) -> int:
    return -(-len(split) // batch_size)


def even_shares(rows: pa.Table, workers: int) -> list[int]:
    """The bounds of each worker's rows: at least one, and about as many tokens, since all wait for the slowest."""
    bounds = [0]
    if workers > 1:
        sizes = np.ones(len(rows), np.int64) + row_lengths(rows)
        middles = sizes.cumsum() - sizes / 2
        for rank in range(1, workers):
            nearest = int(middles.searchsorted(sizes.sum() * rank / workers))
            bounds.append(min(max(nearest, bounds[-1] + 1), len(rows) - workers + rank))
    return [*bounds, len(rows)]


def _by_length(rows: pa.Table, batch_size: int, random: np.random.Generator) -> Indices:
    """An order in which each batch has rows of about one length, and the batches come at random."""
    order, left_over = np.split(random.permutation(len(rows)), [len(rows) - len(rows) % batch_size])
    order = order[np.argsort(row_lengths(rows)[order] * random.uniform(0.85, 1.15, len(order)))]
    return np.append(random.permutation(order.reshape(-1, batch_size)), left_over)


def epoch_batches(
    split: Split, batch_size: int, seed: int, epoch: int, skip: int = 0, group_by_length: bool = False
) -> Iterator[pa.Table]:
    """An epoch's batches after the first `skip`. Each row is in one, and only the last may be short."""
    order = np.random.default_rng([seed, epoch]).permutation(len(split.files))
    sizes = np.asarray(split.rows)[order]
    behind = skip * batch_size
    left_over: list[pa.Table] = []
    for window in cut_by_tokens(sizes, 0 if isinstance(split, Shuffled) else WINDOW_ROWS):
        count = int(sizes[window].sum())
        if behind < count:
            random = np.random.default_rng([seed, epoch, 1 + window.start])
            rows = pa.concat_tables(read_shard(split.files[file]) for file in order[window])
            shuffled = _by_length(rows, batch_size, random) if group_by_length else random.permutation(count)
            rows = pa.concat_tables([*left_over, rows.take(shuffled[behind:])]).combine_chunks()
            whole = len(rows) - len(rows) % batch_size
            for start in range(0, whole, batch_size):
                yield rows.slice(start, batch_size)
            left_over = [rows.slice(whole)] if whole < len(rows) else []
        behind = max(0, behind - count)
    yield from left_over
