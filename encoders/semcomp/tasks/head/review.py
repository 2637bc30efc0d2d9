"""Rows for a person to look at: those whose label is probably wrong, and those to label next."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from semcomp.io.shards import Split
from semcomp.linear.herding import herded
from semcomp.linear.layers import Floats
from semcomp.metrics.error_analysis import wrong_rows
from semcomp.sentences import row_lengths
from semcomp.structure.trees import Indices
from semcomp.tasks.active import ORIGIN
from semcomp.tasks.classification.targets import Target
from semcomp.text.hashing.copies import copy_key, key_hashes

MOST_SUSPECTS = 1000
MOST_ROWS, MOST_TOKENS = 10_000, 1_000_000
"""Of the sample that rows are chosen from, unless that is under four times their count; and of the labelled sample."""

Line = dict[str, Any]


def _beside(given: Line, added: Line) -> Line:
    """A name that the user's table has too gains an underscore."""
    taken = {name.casefold() for name in given}
    return given | {f"_{name}" if name in taken else name: value for name, value in added.items()}


def suspects(target: Target, rows: pa.Table, scores: Floats, targets: Floats) -> list[Line]:
    """From the held-out `scores` of shard rows, those whose label is probably wrong, the likeliest first."""
    places = map(str, range(len(rows)))
    found = wrong_rows(target.names, target.outcomes(scores, targets), places, MOST_SUSPECTS, target.suspect_loss)
    columns = rows.select([name for name in ("text", ORIGIN) if name in rows.schema.names])
    wrong = columns.take(np.array([int(line["text"]) for line in found], np.intp)).to_pylist()
    return [
        _beside(json.loads(row.get(ORIGIN) or "{}"), line | {"text": row["text"]})
        for row, line in zip(wrong, found, strict=True)
    ]


def _sample(rows: Split, places: Indices, lengths: Indices, least: int, seed: int) -> Iterator[pa.Table]:
    places = np.random.default_rng(seed).permutation(places)
    count = max(least, min(MOST_ROWS, int(lengths[places].cumsum().searchsorted(MOST_TOKENS))))
    places, starts = np.sort(places[:count]), np.cumsum([0, *rows.rows])
    for table, part, start in zip(
        rows.tables(), np.split(places, places.searchsorted(starts[1:])), starts, strict=False
    ):
        yield table.take(part - start)


def _valid(rows: Split, column: str) -> np.ndarray:
    """Nulls in a column that the rows lack."""
    parts = (table[column].is_valid() if column in table.schema.names else [0] * len(table) for table in rows.tables())
    return np.concatenate([np.asarray(part, bool) for part in parts])


def next_to_label(
    target: Target, rows: Split, count: int, read: Callable[[pa.Table], tuple[Floats, Floats | None]]
) -> list[Line]:
    """Of the rows with no label, `count` that are unsure, and unlike each other and the labelled ones.

    No copy of a labelled row or of an earlier one is chosen. `read` gives rows' vectors, and any scores.
    """
    labelled = _valid(rows, target.column)
    if not count or labelled.all() or not (free := ~labelled & _valid(rows, ORIGIN)).any():
        return []
    keys = np.concatenate([key_hashes(map(copy_key, table["text"].to_pylist())) for table in rows.tables()])
    places = np.flatnonzero(free & ~np.isin(keys, keys[labelled]))
    if not len(places := places[np.unique(keys[places], return_index=True)[1]]):
        return []
    lengths, seed = np.concatenate([row_lengths(table) for table in rows.tables()]), int(labelled.sum())
    pool = pa.concat_tables(_sample(rows, places, lengths, 4 * count, seed))
    vectors, scores = read(pool)
    unsure, known = np.ones(len(pool), np.float32), vectors[:0]
    if labelled.any():
        known = read(pa.concat_tables(_sample(rows, np.flatnonzero(labelled), lengths, 1, seed)))[0]
        unsure = unsure if scores is None else target.uncertainty(scores)
    chosen = herded(vectors, unsure, known, count)
    guesses = [{}] * len(chosen) if scores is None else target.suggestions(scores[chosen])
    return list(map(_beside, map(json.loads, pool[ORIGIN].take(chosen).to_pylist()), guesses))
