"""`semcomp predict` into a table: the user's rows, each with its prediction."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from semcomp.errors import UserError
from semcomp.inference.decisions import check_threshold, decided
from semcomp.io.atomic import needing_room
from semcomp.io.files import fingerprint
from semcomp.io.locks import claimed
from semcomp.io.parts import Record
from semcomp.io.paths import AnyPath, Location, as_path, remove_folder
from semcomp.model import Model
from semcomp.serialization.reference import ModelReference, find_model
from semcomp_platform.batch.bad_rows import NoBadRows
from semcomp_platform.batch.inputs.reading import Reader
from semcomp_platform.batch.job import checked_input, header_of, make_parts
from semcomp_platform.batch.joining import is_one_file, read_parts, write_joined
from semcomp_platform.batch.parts import INPUT, ForeignFile, MakePart, finished_parts, write_part
from semcomp_platform.batch.prediction.answers import answered, has_compiled_head
from semcomp_platform.batch.prediction.columns import PredictionColumns
from semcomp_platform.batch.prediction.rows import (
    example,
    open_predictor,
    predict_rows,
    text_columns,
    texts_in,
    usual_columns,
    warn_of,
)
from semcomp_platform.batch.resuming import FinishedParts
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import Pool
from semcomp_platform.runtime.storage_checks import require_output

COUNTS = ("rows", "blank", "bad", "cut", "declined")

log = logging.getLogger(__name__)


@dataclass
class PredictPart(MakePart):
    found: ModelReference
    device: str
    columns: Sequence[str]
    added: PredictionColumns
    threshold: float | None
    identity: str
    compiled: bool = False
    """Whether the model has a compiled head."""

    @cached_property
    def model(self) -> Model:
        return open_predictor(self.found, self.device)

    def prepare_for_threads(self) -> bool:
        if self.compiled:
            example(self.model)
        return self.compiled

    def write(self, rows: pa.Table, scratch: AnyPath, target: AnyPath) -> Record:
        counts, texts = Counter[str](), texts_in(rows, self.columns, INPUT)
        cells = answered(self.model, texts, self.threshold, self.added, counts) if self.compiled else None
        if cells is None:
            cells = self.added.table(predict_rows(self.model, texts, self.threshold, counts))
        table = pa.table([*rows.columns, *cells.columns], schema=pa.schema([*rows.schema, *cells.schema]))
        record: Record = {"fingerprint": self.identity, "counts": counts}
        record |= {"max_tokens": self.model.tokenizer.max_tokens, "model": self.found.lasting_name}
        write_part(table, record, scratch, target, table.column_names)
        return record


@dataclass
class PredictionJob:
    cluster: Cluster
    pool: Pool
    model: Location
    source: Location
    columns: Sequence[str] = ()
    top: int | None = None
    threshold: float | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        """The model is tried here, so that a mistake is refused before a large file is read or Ray is started."""
        check_threshold(self.threshold)
        self.found = find_model(self.model)
        self.opened = open_predictor(self.found)
        usual_columns(self.opened, self.columns)
        result = example(self.opened)
        if self.threshold is not None:
            result = decided(result, self.threshold)
        self.added = PredictionColumns.like(result, self.top)

    def _parts(self, out: AnyPath, parts: AnyPath) -> list[Record]:
        """Make those that the folder `parts` lacks. Unless it is `out`, another job's parts there are removed."""
        given = checked_input(self.cluster, self.pool, self.found, self.source, parts, ("--source", "--out"))
        self.columns = text_columns(self.opened, self.columns, header_of(given, self.encoding), self.source)
        names, threshold = self.added.schema.names, None if self.threshold is None else float(self.threshold)
        settings = {"columns": self.columns, "encoding": self.encoding, "added": names, "threshold": threshold}
        identity = fingerprint([self.found.digest(), given.digest(), settings])
        try:
            records = finished_parts(parts, {identity})
        except ForeignFile:
            if parts == out:
                cause = "holds files that do not come from this model, input and options"
                raise UserError(f"{out} {cause}; give a new or empty folder as --out.") from None
            log.warning(f"The unfinished {out} was of another model, input or options, so it is begun again.")
            remove_folder(parts)
            records = {}
        reader = Reader(given.layout.source, dict.fromkeys(self.columns, "--column"), names, self.encoding)
        compiled = not self.pool.gpus and has_compiled_head(self.opened)
        work = PredictPart(self.found, self.pool.device, self.columns, self.added, threshold, identity, compiled)
        finished, bad = FinishedParts(parts, records, names), NoBadRows(self.source)
        return make_parts(self.cluster, self.pool, work, given, reader, finished, bad, "Labelling")

    def write(self, output: Location) -> dict[str, Any]:
        """Into a new file, or a folder of Parquet parts. A file's parts lie hidden beside it until all are there."""
        out = as_path(output)
        parts = out.with_name(f".{out.name}.parts") if is_one_file(out, "--out") else out
        require_output(out.parent, "--out")
        with claimed(out), needing_room(out):
            if out.is_file() or (parts != out and out.exists()):
                raise UserError(f"{output} exists; give --out a new file.")
            records = self._parts(out, parts)
            if parts != out:
                write_joined(read_parts(parts, len(records)), out, self.added.schema.names)
                remove_folder(parts)
        return _counted(records) | {"output": str(out), "bad_rows": None}

    def table(self, scratch: AnyPath) -> pa.Table:
        """In memory, by way of the new folder `scratch`."""
        records = self._parts(scratch, scratch)
        _counted(records)
        return pa.concat_tables(read_parts(scratch, len(records)))


def _counted(records: list[Record]) -> dict[str, Any]:
    total = sum((Counter(record["counts"]) for record in records), Counter[str]())
    warn_of(total, records[0]["max_tokens"])
    return {name: total[name] for name in COUNTS}
