"""From the rows' sketches to the row that each is a copy of: exact copies by their keys, and others by candidates.

The first row of a group is kept, and each other was confirmed against that one, so no chain drifts.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcomp.io.paths import AnyPath
from semcomp_platform.batch.deduplication.candidates import Pairs, Search, distinct, in_tasks
from semcomp_platform.batch.deduplication.confirming import TASK_PAIRS, Confirmation
from semcomp_platform.batch.deduplication.sketching import SKETCH, Sketched, read_array, write_array
from semcomp_platform.runtime.cluster import Cluster, ThisProcess
from semcomp_platform.runtime.mapping import Pool, map_shards

KEPT = -1
ROUNDS = 4
"""A chain of similar rows is parted into at most so many groups by its first rows, and then by its candidates alone."""
EXAMPLES, EXAMPLE_CHARACTERS = 3, 200

Confirm = Callable[[Pairs], NDArray[np.bool_]]

log = logging.getLogger(__name__)


def _codes(pairs: Pairs) -> NDArray[np.int64]:
    return pairs[:, 1].astype(np.int64) << 32 | pairs[:, 0]


def _to_firsts(pairs: Pairs, rows: int) -> Pairs:
    """From the first row of each connected component to each of its others."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(rows, rows))
    components = connected_components(graph, directed=False)[1]
    firsts = np.unique(components, return_index=True)[1][components]
    others = np.flatnonzero(firsts != np.arange(rows))
    return np.stack([firsts[others], others], axis=1, dtype=np.int32)


def with_first_rows(candidates: Pairs, confirmed: Pairs, rows: int, confirm: Confirm) -> Pairs:
    """The `confirmed` among the `candidates`, and further pairs that are confirmed with the first row of a group.

    In a large group a row's candidates are its nearest, which are copies themselves and will not be kept.
    """
    tried, unsettled = _codes(candidates), confirmed
    for _ in range(ROUNDS):
        if not len(stars := _to_firsts(unsettled, rows)):
            break
        if len(new := stars[~np.isin(_codes(stars), tried)]):
            tried, confirmed = np.append(tried, _codes(new)), distinct(confirmed, new[confirm(new)])
        settled = np.zeros(rows, bool)
        settled[stars[np.isin(_codes(stars), _codes(confirmed))]] = settled[stars[:, 0]] = True
        unsettled = unsettled[~settled[unsettled].any(axis=1)]
    return confirmed


def kept_in_place(confirmed: Pairs, rows: int) -> NDArray[np.int32]:
    """For each row, the first that is kept and that it was confirmed against; or `KEPT`."""
    kept, pairs = np.full(rows, KEPT, np.int32), distinct(confirmed)
    for some in np.array_split(pairs, len(pairs) // 100_000 + 1):
        for first, second in some.tolist():
            if kept[second] == KEPT and kept[first] == KEPT:
                kept[second] = first
    return kept


def _search(references: int | None, files: tuple[AnyPath, AnyPath]) -> None:
    staged, target = files
    write_array(Search(read_array(staged, SKETCH), references).pairs().ravel(), target)


@dataclass
class Marking:
    """With `references`, so many rows come first that are another table's, and only those can be kept for a copy."""

    cluster: Cluster
    pool: Pool
    confirmation: Confirmation
    folder: AnyPath
    threshold: float
    references: int | None

    def _candidates(self, sketches: Sketched) -> Pairs:
        done, targets, missing = {file.name for file in self.folder.glob("*.pairs")}, [], []
        for index, task in enumerate(in_tasks(sketches)):
            targets.append(target := self.folder / f"{index}.pairs")
            if target.name not in done:
                write_array(task, staged := self.folder / f"{index}.sketches")
                missing.append((len(task), (staged, target)))
        longest_first = [files for _, files in sorted(missing, key=lambda task: -task[0])]
        pool = self.pool if self.pool.workers else None
        work, rows = partial(_search, self.references), sum(size for size, _ in missing)
        map_shards(self.cluster, work, longest_first, "Finding candidates", pool, rows=rows)
        return distinct(*(read_array(target, np.dtype("<i4")).reshape(-1, 2) for target in targets))

    def _paraphrases(self, candidates: Pairs, rows: int) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """The row that is kept in place of each, and their score."""
        passed = list[tuple[Pairs, NDArray[np.float32]]]()

        def confirm(pairs: Pairs) -> NDArray[np.bool_]:
            # A few further pairs are scored here sooner than workers could load the model again.
            here = bool(passed) and len(pairs) <= TASK_PAIRS
            cluster, pool = (ThisProcess(), Pool()) if here else (self.cluster, self.pool)
            scores = self.confirmation.scores(cluster, pool, pairs)
            passed.append((pairs[sure := scores >= self.threshold], scores[sure]))
            return sure

        log.info(f"Confirming {len(candidates):,} pairs of rows.")
        confirmed = candidates[confirm(candidates)]
        if self.references is None:
            confirmed = with_first_rows(candidates, confirmed, rows, confirm)
        kept, used = kept_in_place(confirmed, rows), np.ones(rows, np.float32)
        for pairs, scores in passed:
            chosen = kept[pairs[:, 1]] == pairs[:, 0]
            used[pairs[chosen, 1]] = scores[chosen]
        return kept, used

    def _examples(self, kept: NDArray[np.int32], scores: NDArray[np.float32]) -> list[dict[str, Any]]:
        rows, examples = np.flatnonzero(kept != KEPT), []
        for row in rows[np.argsort(scores[rows], kind="stable")[:EXAMPLES]].tolist():
            both = self.confirmation.texts.at(np.array([kept[row], row]))
            texts = [text[:EXAMPLE_CHARACTERS] for text in both.to_pylist()]
            example = {"row": row - (self.references or 0) + 1, "duplicate_of": int(kept[row]) + 1}
            examples.append(example | {"score": round(float(scores[row]), 3), "text": texts[1], "kept_text": texts[0]})
        return examples

    def marks(self, sketches: Sketched) -> tuple[NDArray[np.int32], dict[str, Any]]:
        """For each of the source's rows, the one that is kept in its place, or `KEPT`; and a summary."""
        rows, start, blank = np.arange(len(sketches), dtype=np.int32), self.references or 0, sketches["blank"]
        _, places, members = np.unique(sketches["key"], return_index=True, return_inverse=True)
        firsts = np.where(blank, rows, places[members]).astype(np.int32)
        candidates = self._candidates(sketches[(firsts == rows) & sketches["readable"] & (self.threshold < 1)])
        kept, scores = self._paraphrases(candidates, len(rows))
        exact = (kept[firsts] == KEPT) & (firsts < (rows if self.references is None else self.references))
        marks = np.where(exact, firsts, kept[firsts])[start:]
        sizes = np.bincount(marks[marks != KEPT], minlength=1)
        counts = {
            "rows": len(marks),
            "duplicates": sizes.sum(),
            "exact": exact[start:].sum(),
            "groups": np.count_nonzero(sizes),
            "most_copies": sizes.max(),
            "blank": blank[start:].sum(),
            "unreadable": (~blank & ~sketches["readable"])[start:].sum(),
            "pairs": len(candidates),
        }
        summary = {name: int(count) for name, count in counts.items()} | {"threshold": self.threshold}
        return marks, summary | {"least_sure": self._examples(kept, scores)}
