"""What embedding and labelling a file share: its rows are cut into parts, and workers make those that are missing."""

import logging
import uuid

from semcomp.errors import UserError
from semcomp.io.parts import Record
from semcomp.io.paths import AnyPath, Location, as_path, remove_folder
from semcomp.serialization.reference import ModelReference
from semcomp_platform.batch.bad_rows import BadRows
from semcomp_platform.batch.inputs.local import Input, LocalInput, Plan
from semcomp_platform.batch.inputs.reading import Reader, writes_into
from semcomp_platform.batch.inputs.stored import StoredInput
from semcomp_platform.batch.model_columns import Header
from semcomp_platform.batch.parts import MakePart
from semcomp_platform.batch.resuming import FinishedParts
from semcomp_platform.data.sources.directory import existing_tables
from semcomp_platform.data.stored import stored_tables
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import Pool, map_in_threads, map_shards
from semcomp_platform.runtime.storage_checks import require_readable, require_writable

ROW_BYTES = 256
"""A longer row counts as several, in telling whether the work is worth starting Ray for."""

log = logging.getLogger(__name__)


def checked_input(
    cluster: Cluster, pool: Pool, found: ModelReference, source: Location, out: AnyPath, flags: tuple[str, str]
) -> Input:
    """The input, once it is known that the workers can do the job. `flags` name the input and the output."""
    source_flag, out_flag = flags
    if f"{out}/".startswith(f"{as_path(source)}/"):
        raise UserError(f"{out} is the input or lies inside it; give another {out_flag}.")
    if found.index:
        require_readable(cluster, found.index, "MODEL")
    require_writable(cluster, out.parent, out_flag)
    pool.require_room(cluster)
    stored = stored_tables(source, source_flag)
    if writes_into(path := stored or existing_tables(source, source_flag), out):
        raise UserError(f"The parts in {out} would match {source}; give another {out_flag}.")
    return StoredInput(cluster, stored) if stored else LocalInput(path)


def header_of(given: Input, encoding: str) -> Header:
    return lambda wanted: given.column_names(Reader(given.layout.source, wanted, (), encoding))


def _mapped(cluster: Cluster, pool: Pool, work: MakePart, plan: Plan, title: str) -> list[dict[int, Record]]:
    """Small work needs no threads, and whoever names the workers or a GPU gets Ray's."""
    if (
        plan.staged_bytes is not None
        and pool == Pool()
        and len(plan.tasks) > 1
        and not cluster.in_process(plan.rows)
        and cluster.in_threads(max(plan.rows, plan.staged_bytes // ROW_BYTES))
        and work.prepare_for_threads()
    ):
        return map_in_threads(plan.work, plan.tasks, title)
    return map_shards(cluster, plan.work, plan.tasks, title, pool, rows=plan.rows)


def make_parts(
    cluster: Cluster,
    pool: Pool,
    work: MakePart,
    source: Input,
    reader: Reader,
    finished: FinishedParts,
    bad: BadRows,
    title: str,
    most_rows: int | None = None,
) -> list[Record]:
    """The records of all the parts, in order. The caller must be the only writer of the parts' folder."""
    remove_folder(hidden := finished.output.with_name(f".{finished.output.name}.rows"))
    # A folder of its own, so that a driver which has been taken for dead does not remove its successor's.
    (scratch := hidden / uuid.uuid4().hex[:8]).mkdir(parents=True)
    try:
        plan = source.plan(reader, work, finished, bad, scratch)
        if most_rows and plan.rows > most_rows:
            raise UserError(f"{reader.path} has {plan.rows:,} rows, over the limit of {most_rows:,}; split it.")
        records = {index: finished.records[index] for index in finished.files}
        log.info(f"{title} {plan.rows:,} rows; of their {plan.parts:,} parts, {len(records):,} are done already.")
        for made in _mapped(cluster, pool, work, plan, title):
            records |= made
    finally:
        remove_folder(scratch)
        if not any(hidden.glob("*")):
            remove_folder(hidden)
    source.require_unchanged()
    return [records[index] for index in sorted(records)]
