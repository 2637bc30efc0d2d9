"""From the censuses of a table to each row's split. Workers sketch the texts, and one process joins the sketches."""

import heapq
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from semcomp.errors import UserError
from semcomp.io.files import read_json
from semcomp.io.paths import AnyPath
from semcomp.io.shards import read_shard, write_arrow
from semcomp.text.hashing.copies import SAMPLE, Boilerplate, Families, Sketches, boilerplate
from semcomp_platform.corpora.corpus import Record
from semcomp_platform.corpora.tables.labels import Cells
from semcomp_platform.corpora.tables.splits.census import Map, Splittable, Splitter, TableRows, group_of, time_column
from semcomp_platform.corpora.tables.splits.splitting import (
    Candidates,
    CellTargets,
    cut_at_random,
    cut_by_checksum,
    cut_by_time,
)
from semcomp_platform.corpora.tables.splits.times import UNKNOWN, one_reading
from semcomp_platform.data.splits import UNLABELLED

_LATEST = 1
"""In the shards, the group of all the dev rows that were chosen by time, so that cross-validation keeps them apart."""


class Placement(NamedTuple):
    """The cells' targets, the splits that are cut from training, and what is needed to cut them."""

    targets: CellTargets
    made_splits: Sequence[str]
    common: Boilerplate
    chunks: Sequence[AnyPath]
    rows: int


def _survey(table: Splittable, source: Any, folders: Sequence[AnyPath]) -> Placement:
    """With no dev rows, a tenth of the training rows become dev; with no test rows either, another tenth test."""
    given, cells, sample, chunks = set[str | None](), Cells(), dict[int, str](), list[AnyPath]()
    for folder in folders:
        splits, counts, texts, count = read_json(folder / "census.json")
        given.update(splits)
        cells.update({tuple(key): rows for key, rows in counts})
        table.require_few({label for _, label in cells}, source)
        sample = dict(heapq.nsmallest(SAMPLE, (sample | dict(texts)).items()))
        chunks += [folder / str(index) for index in range(count)]
    targets = table.targets(cells, source)
    has_dev = any(split == "dev" for split, _ in targets)
    made = ["dev", "test"] if given <= {None, UNLABELLED} else [] if has_dev else ["dev"]
    if table.config.time and not made:
        raise UserError(
            f"{source} names its own dev rows, so corpus.time has none to choose; leave one or the other out."
        )
    return Placement(targets, made, boilerplate(sample.values() if made else ()), chunks, cells.total())


def _beside(chunk: AnyPath, kind: str) -> AnyPath:
    return chunk.parent / f"{chunk.name}.{kind}"


def _sketch(common: Boilerplate, chunk: AnyPath) -> None:
    keys, sizes, minima = Sketches.of(read_shard(_beside(chunk, "texts"))["text"].to_pylist(), common)
    rows = pa.FixedSizeListArray.from_arrays(minima.ravel(), minima.shape[1])
    write_arrow(pa.table({"key": keys, "size": sizes, "minima": rows}), _beside(chunk, "sketches"))


def _sketches(chunks: Sequence[AnyPath], wanted: Sequence[np.ndarray]) -> Sketches:
    parts = []
    for chunk, rows in zip(chunks, wanted, strict=True):
        keys, sizes, minima = (column.combine_chunks() for column in read_shard(_beside(chunk, "sketches")).columns)
        minima = minima.flatten().to_numpy().reshape(len(rows), -1)
        parts.append((keys.to_numpy()[rows], sizes.to_numpy()[rows], minima[rows]))
    return Sketches(*map(np.concatenate, zip(*parts, strict=True)))


def _note(table: Splittable, placement: Placement, rows: Candidates, found: Families) -> str:
    group, time, made = table.config.group, table.config.time, " and ".join(placement.made_splits)
    note = f"Rows were held out for {made} " + (f"by the latest {time!r}" if time else "at random")
    if group:
        note += f"; each {group!r} stays in one split, with the copies of its texts"
    elif copied := int((np.bincount(found.numbers)[found.numbers] > 1).sum()):
        note += f"; {copied:,} have copies or near copies, which stay in one split"
    if rows.times is not None and (unknown := int((rows.times == UNKNOWN).sum())):
        note += f"; {unknown:,} have no time, and count as the oldest"
    if placement.common.share > 0.5:
        note += "; the texts share much of their wording, as from a template, and were compared by the rest"
    if templated := int(found.templated.sum()):
        note += f"; {templated:,} are like too many others, as from a template, so only close copies were joined"
    return note + "."


def _cut(table: Splittable, source: Any, placement: Placement, folders: Sequence[AnyPath]) -> str | None:
    """Leaves each chunk's places beside it. A row with no target is cut into neither dev nor test."""
    numbers, parts, wanted = {cell: index for index, cell in enumerate(placement.targets)}, [], []
    for folder in folders:
        _, counts, _, chunks = read_json(folder / "census.json")
        renumbered = np.array([*(numbers.get(tuple(cell), -1) for cell, _ in counts), -1])
        for index in range(chunks):
            cells, *facts = (column.to_numpy() for column in read_shard(folder / f"{index}.facts").columns)
            wanted.append(has_target := renumbered[cells] >= 0)
            parts.append([column[has_target] for column in (renumbered[cells], *facts)])
    cells, checksums, groups, pairs, *times = map(np.concatenate, zip(*parts, strict=True))
    where, splits, note = time_column(table, source), len(placement.made_splits), None
    time = one_reading(times[0], times[1], where) if table.config.time else None
    rows = Candidates(list(placement.targets.values()), cells, checksums, groups.view(np.uint64), pairs, time)
    if not len(cells):
        places = np.zeros(0, np.uint8)
    elif table.table_version == 0:
        places = cut_by_checksum(rows, splits, table.spares_each_label)
    else:
        found = rows.families(_sketches(placement.chunks, wanted))
        if table.config.group and (count := found.numbers.max() + 1) <= splits:
            raise UserError(
                f"The column {table.config.group!r} of {source} has too few groups to hold one out ({count}); "
                "name another."
            )
        if time is None:
            places = cut_at_random(rows, found.numbers, splits, table.spares_each_label)
        else:
            places = cut_by_time(time, found.numbers, splits, where)
        note = _note(table, placement, rows, found)
    for chunk, has_target in zip(placement.chunks, wanted, strict=True):
        of_chunk = np.zeros(len(has_target), np.uint8)
        of_chunk[has_target], places = np.split(places, [has_target.sum()])
        write_arrow(pa.table({"place": of_chunk}), _beside(chunk, "places"))
    return note


def place_rows(table: Splittable, source: Any, folders: Sequence[AnyPath], by: Splitter, centre: Map) -> Placement:
    """From the censuses in `folders`. `centre` does the two steps that need all of them."""
    (placement,) = centre(partial(_survey, table, source), [folders], "Reading the labels")
    if placement.made_splits and placement.chunks:
        if table.table_version:
            by.map(partial(_sketch, placement.common), placement.chunks, "Looking for copies", placement.rows)
        (by.note,) = centre(partial(_cut, table, source, placement), [folders], "Choosing the splits")
    return placement


def placed(table: Splittable, rows: TableRows, placement: Placement, folder: AnyPath) -> Iterator[tuple[str, Record]]:
    """The rows whose census is in `folder`, each after its split."""
    names, config = ["train", *placement.made_splits], table.config
    chunks = [chunk for chunk in placement.chunks if chunk.parent == folder] if placement.made_splits else []
    places = (place for chunk in chunks for place in read_shard(_beside(chunk, "places"))["place"].to_pylist())
    for given, record in rows:
        split = names[next(places, 0)]
        resolved = table.resolved(given, record, placement.targets.get((given, table.target(record))))
        if config.group or config.time:
            resolved = resolved | {"group": _LATEST if config.time and split == "dev" else group_of(record)}
        yield given if given in ("dev", "test") else split, resolved
