"""The whole of `semcomp dedupe`. Its work lies in a hidden folder beside the output until that is whole."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from semcomp.errors import UserError
from semcomp.io.atomic import needing_room
from semcomp.io.files import fingerprint
from semcomp.io.locks import claimed
from semcomp.io.parts import Record, part_name, read_part, read_schema
from semcomp.io.paths import AnyPath, Location, as_path, local_copy, remove_folder
from semcomp.serialization.reference import find_model
from semcomp_platform.batch.bad_rows import NoBadRows
from semcomp_platform.batch.deduplication.confirming import Confirmation, Judge, Texts
from semcomp_platform.batch.deduplication.marking import KEPT, Marking
from semcomp_platform.batch.deduplication.sketching import SKETCH, Sketched, SketchPart, beside, read_array
from semcomp_platform.batch.inputs.local import Input
from semcomp_platform.batch.inputs.reading import Reader, text_reader
from semcomp_platform.batch.job import checked_input, make_parts
from semcomp_platform.batch.joining import is_one_file, write_joined
from semcomp_platform.batch.parts import ForeignFile, finished_parts, write_part
from semcomp_platform.batch.resuming import FinishedParts
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import Pool, map_shards
from semcomp_platform.runtime.storage_checks import require_output

DUPLICATE_OF = "duplicate_of"
MATCHER, THRESHOLD = "starter-match", 0.8
MOST_ROWS = 10_000_000
"""Of each table. The driver holds a sketch of every row."""
WORK_VERSION = 1
"""Of the sketches, the candidates and the rules. A job does not go on from the work of another."""

log = logging.getLogger(__name__)


class Table(NamedTuple):
    source: Location
    column: str | None = None


class Opened(NamedTuple):
    given: Input
    reader: Reader
    identity: str


class Part(NamedTuple):
    file: AnyPath
    rows: int


class Marked(NamedTuple):
    """A part of the source, and the row that is kept in place of each of its rows."""

    file: AnyPath
    marks: NDArray[np.int32]

    def table(self) -> pa.Table:
        rows = read_part(self.file, read_schema(self.file).names).replace_schema_metadata()
        return rows.append_column(DUPLICATE_OF, pa.array(self.marks + 1, pa.int64(), mask=self.marks == KEPT))


def _write_marked(out: AnyPath, record: Record, part: Marked) -> None:
    table = part.table()
    record = record | {"counts": {"rows": len(table)}}
    write_part(table, record, part.file.parent.parent, out / part.file.name, table.column_names)


def _sketches(parts: Sequence[Part]) -> Sketched:
    sketches, start = np.empty(sum(part.rows for part in parts), SKETCH), 0
    for part in parts:
        sketches[start : (start := start + part.rows)] = read_array(beside(part.file, "sketches"), SKETCH)
    sketches["row"] = np.arange(len(sketches))
    return sketches


@dataclass
class DedupeJob:
    cluster: Cluster
    pool: Pool
    source: Table
    against: Table | None = None
    model: Location = MATCHER
    threshold: float = THRESHOLD
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        """The model is opened here, so that a mistake is refused before a large file is read or Ray is started."""
        self.judge = Judge(find_model(self.model))
        self.judge.model.require("matching")

    def _open(self, table: Table, out: AnyPath, flag: str, column_flag: str, added: Sequence[str]) -> Opened:
        given = checked_input(self.cluster, self.pool, self.judge.found, table.source, out, (flag, "OUT"))
        reader = text_reader(given.layout, table.column, self.encoding, None, False)
        reader = replace(reader, wanted=dict.fromkeys(reader.wanted, column_flag), added=added)
        return Opened(given, reader, fingerprint([WORK_VERSION, given.digest(), table.column, self.encoding, flag]))

    def _opened(self, out: AnyPath) -> list[Opened]:
        """The source comes first, so that its faults are found first."""
        tables = [self._open(self.source, out, "SOURCE", "--column", [DUPLICATE_OF])]
        return [*tables, self._open(self.against, out, "--against", "--against-column", [])] if self.against else tables

    def _sketched(self, table: Opened, work: AnyPath) -> list[Part]:
        folder = work / table.identity / "rows"
        finished = FinishedParts(folder, finished_parts(folder, {table.identity}), ())
        sketch, bad = SketchPart(next(iter(table.reader.wanted), "text"), table.identity), NoBadRows(table.reader.path)
        records = make_parts(
            self.cluster, self.pool, sketch, table.given, table.reader, finished, bad, "Reading", MOST_ROWS
        )
        return [Part(folder / part_name(at, len(records)), one["counts"]["rows"]) for at, one in enumerate(records)]

    def _marked(self, tables: Sequence[Opened], work: AnyPath) -> tuple[list[Marked], dict[str, Any]]:
        """Work that was left for other tables is removed."""
        searched = work / fingerprint(identities := [table.identity for table in tables])
        for folder in list[AnyPath](work.glob("*")):
            if folder.name not in (*identities, searched.name):
                remove_folder(folder)
        ours, *others = (self._sketched(table, work) for table in tables)
        references = sum(part.rows for part in others[0]) if others else None
        with ExitStack() as copies:
            files = []
            for parts in [*others, ours]:
                texts = copies.enter_context(local_copy(beside(parts[0].file, "texts").parent))
                files += [texts / beside(part.file, "texts").name for part in parts]
            confirmation = Confirmation(self.judge, Texts(files), searched / self.judge.found.digest())
            marking = Marking(self.cluster, self.pool, confirmation, searched / "pairs", self.threshold, references)
            marks, summary = marking.marks(_sketches([part for parts in [*others, ours] for part in parts]))
        of_parts = np.split(marks, np.cumsum([part.rows for part in ours])[:-1])
        return [Marked(part.file, of_part) for part, of_part in zip(ours, of_parts, strict=True)], summary

    def _write_folder(self, out: AnyPath, work: AnyPath) -> dict[str, Any]:
        tables = self._opened(out)
        identity = fingerprint([[table.identity for table in tables], self.judge.found.digest(), self.threshold])
        try:
            records = finished_parts(out, {identity})
        except ForeignFile:
            cause = "holds files that do not come from this input and these options"
            raise UserError(f"{out} {cause}; give a new or empty folder as OUT.") from None
        if records and len(records) == (record := next(iter(records.values())))["parts"]:
            return record["summary"]
        parts, summary = self._marked(tables, work)
        # A part's metadata holds no text of another part's rows.
        record = {"fingerprint": identity, "parts": len(parts), "summary": summary | {"least_sure": []}}
        missing = [part for index, part in enumerate(parts) if index not in records]
        # On one machine the driver has written them before workers would have started.
        pool = self.pool if self.pool.workers else None
        map_shards(self.cluster, partial(_write_marked, out, record), missing, "Writing", pool, rows=0)
        return summary

    def _write_file(self, out: AnyPath, work: AnyPath) -> dict[str, Any]:
        parts, summary = self._marked(self._opened(out), work)
        write_joined(map(Marked.table, parts), out, [DUPLICATE_OF])
        return summary

    def write(self, output: Location) -> dict[str, Any]:
        """Into a new file, or a folder of Parquet parts."""
        one_file, work = is_one_file(out := as_path(output), "OUT"), out.with_name(f".{out.name}.work")
        require_output(out.parent, "OUT")
        with claimed(out), needing_room(out):
            if out.is_file() or (one_file and out.exists()):
                raise UserError(f"{output} exists; give a new file as OUT.")
            try:
                summary = self._write_file(out, work) if one_file else self._write_folder(out, work)
            except UserError:
                if not any(True for folder in work.glob("*") for _ in (folder / "rows").glob("part-*")):
                    remove_folder(work)
                raise
            remove_folder(work)
        return summary | {"output": str(out)}

    def table(self, scratch: AnyPath) -> pa.Table:
        """In memory, by way of the new folder `scratch`."""
        parts, summary = self._marked(self._opened(scratch), scratch)
        log.info(f"{summary['duplicates']:,} of {summary['rows']:,} rows are duplicates.")
        return pa.concat_tables(map(Marked.table, parts))
