"""What embedding and labelling a file share: its rows are staged, and each part that is missing is made by a worker."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa

from semcomp.embedder import ModelReference
from semcomp.errors import UserError
from semcomp.io.embeddings import Record, part_name
from semcomp.io.paths import AnyPath, Location, as_path, remove_folder
from semcomp_platform.data.directory import existing_tables
from semcomp_platform.data.tables.faults import OnBadRow
from semcomp_platform.embedding.bad_rows import BadRows
from semcomp_platform.embedding.reading import writes_into
from semcomp_platform.embedding.resuming import FinishedParts, Outdated
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import Pool, map_shards, write_arrow
from semcomp_platform.runtime.storage_checks import require_readable, require_writable

log = logging.getLogger(__name__)


def checked_input(
    cluster: Cluster, pool: Pool, found: ModelReference, source: Location, out: AnyPath, flags: tuple[str, str]
) -> Path:
    """The input's path, once it is known that the workers can do the job. `flags` name the input and the output."""
    source_flag, out_flag = flags
    if f"{out}/".startswith(f"{as_path(source)}/"):
        raise UserError(f"{out} is the input or lies inside it; give another {out_flag}.")
    if found.index:
        require_readable(cluster, found.index, "MODEL")
    require_writable(cluster, out.parent, out_flag)
    pool.require_room(cluster)
    if writes_into(path := existing_tables(source, source_flag), out):
        raise UserError(f"The parts in {out} would match {source}; give another {out_flag}.")
    return path


def _stage(chunks: Iterator[pa.Table], finished: FinishedParts, scratch: AnyPath) -> tuple[list[AnyPath], int]:
    """Each chunk's file, which is written unless its part is finished; and the number of rows."""
    staged, rows = list[AnyPath](), 0
    for index, chunk in enumerate(map(finished.in_their_types, chunks)):
        staged.append(scratch / f"{index}.arrow")
        rows += len(chunk)
        if not finished.keep(index, chunk):
            write_arrow(chunk, staged[-1])
    finished.require_count(len(staged))
    return staged, rows


def make_parts(
    cluster: Cluster,
    pool: Pool,
    work: Callable[[tuple[AnyPath, AnyPath]], Record],
    chunks: Callable[[OnBadRow], Iterator[pa.Table]],
    finished: FinishedParts,
    bad: BadRows,
    title: str,
) -> list[Record]:
    """The records of all the parts, in order. `work` takes a staged file and the path of its part.

    The caller must be the only writer of the parts' folder.
    """
    out = finished.output
    remove_folder(scratch := out.with_name(f".{out.name}.rows"))
    scratch.mkdir(parents=True)
    try:
        try:
            staged, rows = _stage(chunks(bad.unreadable), finished, scratch)
        except Outdated as cause:
            log.warning(f"The parts in {out} {cause}, so they are made again.")
            finished.discard()
            bad.clear()
            staged, rows = _stage(chunks(bad.unreadable), finished, scratch)
        records = {index: finished.records[index] for index in finished.files}
        bad.check_encoding(rows)
        missing = {i: (file, out / part_name(i, len(staged))) for i, file in enumerate(staged) if i not in records}
        log.info(f"{title} {rows:,} rows; of their {len(staged):,} parts, {len(records):,} are done already.")
        made = map_shards(cluster, work, list(missing.values()), title, pool, rows=rows)
    finally:
        remove_folder(scratch)
    records |= zip(missing, made, strict=True)
    return [records[index] for index in sorted(records)]
