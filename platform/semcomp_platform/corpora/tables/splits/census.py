"""The first of two passes over a table. A label's meaning and a row's split depend on all of its rows."""

import heapq
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, Protocol

import numpy as np
import pyarrow as pa

from semcomp.io.atomic import atomic_write
from semcomp.io.paths import AnyPath
from semcomp.io.shards import write_arrow
from semcomp.text.hashing.copies import SAMPLE, copy_key, key_hashes
from semcomp_platform.corpora.corpus import Record
from semcomp_platform.corpora.tables.labels import MISSING, Cells, plain_label
from semcomp_platform.corpora.tables.splits.splitting import (
    TABLE_VERSION,
    CellTargets,
    checksum,
)
from semcomp_platform.corpora.tables.splits.times import UNKNOWN, readings
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import map_shards

CHUNK_ROWS = 25_000
_MOST_CHARACTERS = 16_000
_FACTS = pa.schema(
    {"cell": pa.int32(), "checksum": pa.uint32(), "group": pa.int64(), "pair": pa.uint64()}
    | {"month_first": pa.float64(), "day_first": pa.float64()}
)

TableRows = Iterable[tuple[str | None, Record]]
Map = Callable[[Callable[[Any], Any], Sequence[Any], str], Sequence[Any]]
"""Does some work on each item, under a title."""


class Splittable(Protocol):
    """What splitting needs of a `Table`."""

    config: Any
    settings: ClassVar[Mapping[str, str]]
    spares_each_label: ClassVar[bool]
    table_version: int

    def target(self, record: Record) -> str: ...

    def require_few(self, labels: Collection[str], source: object) -> None: ...

    def targets(self, cells: Cells, source: Path) -> CellTargets: ...

    def resolved(self, split: str | None, record: Record, target: Record | None) -> Record: ...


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


def time_column(table: Splittable, source: object) -> str:
    return f"The column {table.config.time!r} of {source}"


def take_census(table: Splittable, rows: TableRows, source: object, folder: AnyPath) -> None:
    """Leaves in `folder` the counts, a sample of the texts, and for each chunk its texts and the facts of each row."""
    given, cells, numbers, labels = set[str | None](), Cells(), dict[tuple[str | None, str], int](), set[str]()
    sample, chunks, rows, where = dict[int, str](), 0, iter(rows), time_column(table, source)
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
