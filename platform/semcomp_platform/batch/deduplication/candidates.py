"""The few earlier rows that each row may be a copy of.

Only rows with the same literals are compared, so a million of "Order 1234 shipped" cost no search, and crowd out no
true copy. Among those, a row's candidates are the nearest by their vectors, the nearest with the same content words,
and its near copies by MinHash. Looking only backwards links every variant to the rest of its group, however large.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from semcomp.text.hashing.copies import Sketches
from semcomp_platform.batch.deduplication.sketching import BITS, Sketched

Pairs = NDArray[np.int32]
"""[pairs, 2]: an earlier row and a later one."""

NEIGHBOURS, NEAR_COPIES = 5, 2
RADIUS = 88
"""In bits. Nine in ten pairs with a cosine of 0.8 are within it."""
BLOCK = 256
"""So many rows before each are compared directly, and those before them through the index."""
TASK_ROWS = 50_000
_EXPANSION = 48


def distinct(*found: Pairs) -> Pairs:
    """Sorted by the later row, and then the earlier."""
    pairs = np.concatenate([np.zeros((0, 2), "<i4"), *found], dtype="<i4")
    return np.unique(np.ascontiguousarray(pairs).view("<i8")).view("<i4").reshape(-1, 2)


def _nearest(bits: NDArray[np.uint8], pairs: Pairs, count: int) -> Pairs:
    """For each later row, the `count` nearest."""
    apart = np.concatenate(
        [
            np.bitwise_count(bits[some[:, 0]] ^ bits[some[:, 1]]).sum(axis=1, dtype=np.int16)
            for some in np.array_split(pairs, len(pairs) // 100_000 + 1)
        ]
    )
    pairs = pairs[np.lexsort((pairs[:, 0], apart, pairs[:, 1]))]
    return pairs[np.arange(len(pairs)) - pairs[:, 1].searchsorted(pairs[:, 1]) < count]


def shared(keys: NDArray[np.uint64]) -> NDArray[np.intp]:
    """The places of the keys that are there more than once, sorted by key and then by place."""
    order = np.argsort(keys, kind="stable")
    same = keys[order][1:] == keys[order][:-1]
    return order[(np.append(same, False) | np.append(False, same))[: len(keys)]]


def in_tasks(sketches: Sketched) -> Iterator[Sketched]:
    """The rows that share their literals with another, sorted by those. No task parts such rows."""
    order = shared(sketches["literals"])
    literals = sketches["literals"][order]
    cuts = np.unique([0, *literals.searchsorted(literals[::TASK_ROWS]), len(order)])
    return (sketches[order[start:stop]] for start, stop in pairwise(cuts))


class Search:
    """Among the `sketches` of a task. With `references`, the rows before that one are searched for the others."""

    def __init__(self, sketches: Sketched, references: int | None) -> None:
        self.sketches, self.bits = sketches, np.ascontiguousarray(sketches["bits"])
        everything = np.ones(len(sketches), bool)
        self.may_be_first = everything if references is None else sketches["row"] < references
        self.may_be_second = everything if references is None else ~self.may_be_first

    def _among_equal(self, keys: NDArray[np.uint64]) -> Iterator[Pairs]:
        """Each row's nearest among the `BLOCK` or more that were last before it with its key."""
        order = shared(keys)
        firsts, seconds = (np.flatnonzero(allowed[order]) for allowed in (self.may_be_first, self.may_be_second))
        keys = keys[order]
        key_starts = firsts.searchsorted(keys.searchsorted(keys[seconds]))
        stops = firsts.searchsorted(seconds)
        starts = np.maximum(key_starts, stops - BLOCK)
        seconds, starts, stops = (values[starts < stops] for values in (seconds, starts, stops))
        done = 0
        while done < len(seconds):
            # A block ends early where its rows' windows lie far apart.
            block = slice(done, done := min(done + BLOCK, stops.searchsorted(starts[done] + 2 * BLOCK, "right")))
            window = np.arange(starts[block][0], stops[block][-1])
            later, earlier = order[seconds[block]], order[firsts[window]]
            signs = [np.unpackbits(self.bits[rows], axis=1).astype(np.float32) - 0.5 for rows in (later, earlier)]
            apart = BITS / 2 - 2 * (signs[0] @ signs[1].T)
            apart[(window < starts[block, None]) | (window >= stops[block, None])] = BITS
            best = apart.argpartition(min(NEIGHBOURS, len(window)) - 1, axis=1)[:, :NEIGHBOURS]
            rows, ranks = np.nonzero(np.take_along_axis(apart, best, axis=1) <= RADIUS)
            yield np.stack([earlier[best[rows, ranks]], later[rows]], axis=1, dtype=np.int32)

    def _through_index(self, start: int, stop: int) -> Iterator[Pairs]:
        """An HNSW graph is searched as it grows. On one thread it is the same every time.

        faiss's inverted lists are faster, but on macOS its OpenMP crashes beside PyTorch's.
        """
        from usearch.index import Index

        index = Index(ndim=BITS, metric="hamming", dtype="b1", expansion_add=_EXPANSION, expansion_search=_EXPANSION)
        for first in range(start, stop, BLOCK):
            rows = np.arange(first, min(first + BLOCK, stop))
            if len(index) and len(queries := rows[self.may_be_second[rows]]):
                # A lone query would get its matches in another form.
                queries = np.resize(queries, max(len(queries), 2))
                found = index.search(self.bits[queries], NEIGHBOURS, threads=1)
                near = (found.distances <= RADIUS) & (np.arange(NEIGHBOURS) < found.counts[:, None])
                yield np.stack([found.keys[near].astype(np.int32), queries[np.nonzero(near)[0]]], 1, dtype=np.int32)
            if len(added := rows[self.may_be_first[rows]]):
                index.add(added, self.bits[added], threads=1)

    def _by_vector(self) -> Iterator[Pairs]:
        yield from self._among_equal(literals := self.sketches["literals"].copy())
        _, starts, sizes = np.unique(literals, return_index=True, return_counts=True)
        for start, size in zip(starts[sizes > BLOCK], sizes[sizes > BLOCK], strict=True):
            yield from self._through_index(start, start + size)

    def _near_copies(self) -> Pairs:
        """The literals are mixed into the keys, which leaves equal only those of rows that have the same."""
        literals = self.sketches["literals"].copy()
        minima = self.sketches["minima"] ^ np.tile(literals.view(np.uint8).reshape(-1, 8), 16)
        kept = distinct()
        for links in Sketches(self.sketches["copy_key"] ^ literals, self.sketches["shingles"], minima).links_by_band():
            first, second = np.sort([links.first, links.second], axis=0)
            allowed = self.may_be_first[first] & self.may_be_second[second] & (literals[first] == literals[second])
            kept = distinct(kept, np.stack([first, second], axis=1, dtype=np.int32)[allowed])
            if len(kept) > 4 * NEAR_COPIES * len(literals):
                kept = _nearest(self.bits, kept, NEAR_COPIES)
        return _nearest(self.bits, kept, NEAR_COPIES)

    def pairs(self) -> Pairs:
        by_vector = _nearest(self.bits, distinct(*self._by_vector()), NEIGHBOURS)
        by_content = self._among_equal(self.sketches["content"] ^ self.sketches["literals"] * np.uint64(3))
        return self.sketches["row"][distinct(by_vector, *by_content, self._near_copies())]
