"""A label's meaning and a row's split depend on the whole table, so it is read twice: counted, and then placed.

Between the two, workers sketch its texts, and one process joins the sketches.
"""

import heapq
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from semcomp.errors import UserError
from semcomp.io.atomic import atomic_write
from semcomp.io.files import read_json
from semcomp.io.paths import AnyPath
from semcomp.io.shards import read_shard, write_arrow
from semcomp.text.copies import SAMPLE, Boilerplate, Families, Sketches, boilerplate, copy_key, key_hashes
from semcomp_platform.corpora.corpus import Record
from semcomp_platform.corpora.tables.labels import MISSING, Cells, plain_label
from semcomp_platform.corpora.tables.splitting import (
    TABLE_VERSION,
    Candidates,
    CellTargets,
    checksum,
    cut_at_random,
    cut_by_checksum,
    cut_by_time,
)
from semcomp_platform.corpora.tables.times import UNKNOWN, one_reading, readings
from semcomp_platform.data.splits import UNLABELLED
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import map_shards

if TYPE_CHECKING:
    from semcomp_platform.corpora.tables.table import Table

CHUNK_ROWS = 25_000
_MOST_CHARACTERS = 16_000
_LATEST = 1
"""In the shards, the group of all the dev rows that were chosen by time, so that cross-validation keeps them apart."""
_FACTS = pa.schema(
    {"cell": pa.int32(), "checksum": pa.uint32(), "group": pa.int64(), "pair": pa.uint64()}
    | {"month_first": pa.float64(), "day_first": pa.float64()}
)

TableRows = Iterable[tuple[str | None, Record]]
Map = Callable[[Callable[[Any], Any], Sequence[Any], str], Sequence[Any]]
"""Does some work on each item, under a title."""


def in_process(work: Callable[[Any], Any], items: Sequence[Any], title: str) -> list[Any]:
    return list(map(work, items))


@dataclass
class Splitter:
    """What the tables that are read within its `with` are split by. `note` then says how that was done."""

    scratch: AnyPath
    version: int = TABLE_VERSION
    cluster: Cluster | None = None
    note: str | None = None

    def map(self, work: Callable[[AnyPath], None], chunks: Sequence[AnyPath], title: str, rows: int) -> None:
        """On Ray Data, if the rows are many."""
        if self.cluster and len(chunks) > 1:
            map_shards(self.cluster, work, chunks, title, rows=rows)
        else:
            in_process(work, chunks, title)

    def __enter__(self) -> "Splitter":
        self._token = _SPLITTER.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _SPLITTER.reset(self._token)


_SPLITTER = ContextVar[Splitter]("splitter")


@contextmanager
def splitter() -> Iterator[Splitter]:
    """That of the shards which are being made; or, for a table that is read by itself, one in this process."""
    if current := _SPLITTER.get(None):
        yield current
    else:
        with TemporaryDirectory() as folder:
            yield Splitter(Path(folder))


def group_of(record: Record) -> int:
    """A hash of the row's group, or 0."""
    name = plain_label(group).casefold() if (group := record.get("group")) else ""
    return int(key_hashes([name]).view(np.int64)[0]) if name and name not in MISSING else 0


def _pair(record: Record) -> int:
    """A hash that a pair of texts shares with its reverse, or 0."""
    if "second_text" not in record:
        return 0
    return int(key_hashes(["\n".join(sorted(copy_key(record[key]) for key in ("text", "second_text")))])[0])


def _time_column(table: "Table", source: object) -> str:
    return f"The column {table.config.time!r} of {source}"


def take_census(table: "Table", rows: TableRows, source: object, folder: AnyPath) -> None:
    """Leaves in `folder` the counts, a sample of the texts, and for each chunk its texts and the facts of each row."""
    given, cells, numbers, labels = set[str | None](), Cells(), dict[tuple[str | None, str], int](), set[str]()
    sample, chunks, rows, where = dict[int, str](), 0, iter(rows), _time_column(table, source)
    folder.mkdir(parents=True, exist_ok=True)
    while chunk := list(islice(rows, CHUNK_ROWS)):
        facts, texts = [], []
        for split, record in chunk:
            given.add(split)
            fact, text = (-1, 0, 0, 0, UNKNOWN, UNKNOWN), ""
            if all(record[key].strip() for key in table.settings):
                cells[cell := (split, table.target(record))] += 1
                number = numbers.setdefault(cell, len(numbers))
                if cell[1] not in labels:
                    labels.add(cell[1])
                    table.require_few(labels, source)
                if split in (None, "train"):
                    key, text = checksum(record.get("group", "").strip() or record["text"]), record["text"]
                    fact = (number, key, group_of(record), _pair(record), *readings(record.get("time", ""), where))
                    sample[checksum(text) if "group" in record else key] = text = text[:_MOST_CHARACTERS]
            facts.append(fact)
            texts.append(text)
        write_arrow(pa.table(list(zip(*facts, strict=True)), schema=_FACTS), folder / f"{chunks}.facts")
        write_arrow(pa.table({"text": texts}), folder / f"{chunks}.texts")
        sample, chunks = dict(heapq.nsmallest(SAMPLE, sample.items())), chunks + 1
    with atomic_write(folder / "census.json") as draft:
        draft.write_text(json.dumps([list(given), list(cells.items()), list(sample.items()), chunks]))


class Placement(NamedTuple):
    """The cells' targets, the splits that are cut from training, and what is needed to cut them."""

    targets: CellTargets
    made_splits: Sequence[str]
    common: Boilerplate
    chunks: Sequence[AnyPath]
    rows: int


def _survey(table: "Table", source: Any, folders: Sequence[AnyPath]) -> Placement:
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


def _note(table: "Table", placement: Placement, rows: Candidates, found: Families) -> str:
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


def _cut(table: "Table", source: Any, placement: Placement, folders: Sequence[AnyPath]) -> str | None:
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
    where, splits, note = _time_column(table, source), len(placement.made_splits), None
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


def place_rows(table: "Table", source: Any, folders: Sequence[AnyPath], by: Splitter, centre: Map) -> Placement:
    """From the censuses in `folders`. `centre` does the two steps that need all of them."""
    (placement,) = centre(partial(_survey, table, source), [folders], "Reading the labels")
    if placement.made_splits and placement.chunks:
        if table.table_version:
            by.map(partial(_sketch, placement.common), placement.chunks, "Looking for copies", placement.rows)
        (by.note,) = centre(partial(_cut, table, source, placement), [folders], "Choosing the splits")
    return placement


def placed(table: "Table", rows: TableRows, placement: Placement, folder: AnyPath) -> Iterator[tuple[str, Record]]:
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
