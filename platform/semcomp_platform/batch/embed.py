"""The whole of `semcomp embed`."""

import logging
import tempfile
from typing import Any

from semcomp.errors import UserError
from semcomp.io.atomic import needing_room
from semcomp.io.files import fingerprint
from semcomp.io.parts import added_columns
from semcomp.io.paths import Location, as_path
from semcomp.serialization.reference import find_model
from semcomp_platform.batch.bad_rows import BadRows, listing_of
from semcomp_platform.batch.job import checked_input, make_parts
from semcomp_platform.batch.parts import EmbedPart, finished_parts
from semcomp_platform.batch.reading import text_reader
from semcomp_platform.batch.resuming import FinishedParts
from semcomp_platform.data.tables import find_column
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.locks import claimed
from semcomp_platform.runtime.mapping import Pool

log = logging.getLogger(__name__)


def embed(
    cluster: Cluster,
    model: Location,
    source: Location,
    output: Location,
    *,
    column: str | None = None,
    title: str | None = None,
    passages: bool = False,
    encoding: str = "utf-8",
    pool: Pool,
) -> dict[str, Any]:
    """Write the rows of `source`, in order, with an `embedding` column. Parts that `output` already has are kept.

    With `passages` there is a row for each, and a column named `title` is used unless `title` names another or is "".
    """
    if title and title.strip().casefold() == (column or "text").strip().casefold():
        raise UserError(f"--title and --column both name {title!r}; leave --title out.")
    found, out = find_model(model), as_path(output)
    given, listing = checked_input(cluster, pool, found, source, out, ("INPUT", "OUTPUT")), listing_of(out)
    reader = text_reader(given.layout, column, encoding, title, passages)
    inputs: list[Any] = [given.digest(), column or "text", encoding]
    if passages and title is None and (column or "").strip().casefold() != "title":
        title = find_column(given.column_names(reader), "title", source)
        if title:
            log.info(f"Each passage is read after its row's {title!r}; --title '' leaves that out.")
    if title or passages:
        inputs.append({"title": title or None, "passages": passages})
    identity = fingerprint([found.digest(), *inputs])
    unpinned = {fingerprint([former, *inputs]) for former in found.unpinned_digests()}

    with claimed(out), needing_room(out), tempfile.TemporaryFile("w+") as held:
        kept, bad = finished_parts(out, {identity, *unpinned}), BadRows(source, held, not reader.wanted)
        if any(record["fingerprint"] in unpinned for record in kept.values()):
            log.warning(found.unpinned_warning(f"Some parts in {out}", "embed into a new folder"))
        work = EmbedPart(found, pool.device, column or "text", identity, title or None, passages)
        finished = FinishedParts(out, kept, added_columns(passages), passages)
        records = make_parts(cluster, pool, work, given, reader, finished, bad, "Embedding")
        total = bad.finish(records, listing)

    if total["cut"]:
        log.warning(f"{total['cut']:,} texts were cut to the limit of {records[0]['max_tokens']} tokens.")
        if not passages:
            log.info("--passages embeds long texts whole, with a row for each passage.")
    result = {name: total[name] for name in ("rows", "blank", "bad", "cut")} | {"size": records[0]["size"]}
    if passages:
        result["passages"] = total["passages"]
    return result | {"output": str(out), "bad_rows": str(listing) if total["blank"] or total["bad"] else None}
