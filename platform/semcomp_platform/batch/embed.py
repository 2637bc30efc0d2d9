"""The whole of `semcomp embed`."""

import logging
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

from semcomp.errors import UserError
from semcomp.features.languages import named_languages
from semcomp.inference.embedder import Side
from semcomp.io.atomic import needing_room
from semcomp.io.files import fingerprint
from semcomp.io.locks import claimed
from semcomp.io.parts import DTYPES, added_columns
from semcomp.io.paths import Location, as_path
from semcomp.serialization.reference import find_model
from semcomp_platform.batch.bad_rows import BadRows, listing_of
from semcomp_platform.batch.inputs.reading import text_reader
from semcomp_platform.batch.job import checked_input, header_of, make_parts
from semcomp_platform.batch.model_columns import Header, chosen, corpus_settings, named, names_beside
from semcomp_platform.batch.parts import finished_parts
from semcomp_platform.batch.resuming import FinishedParts
from semcomp_platform.batch.vectors import EmbedPart
from semcomp_platform.data.tables import find_column
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import Pool

log = logging.getLogger(__name__)


def _columns(
    settings: Mapping[str, Any], header: Header, column: str | None, title: str | None, passages: bool, where: object
) -> tuple[str, str | None]:
    """The column of texts and that of titles: as given, or else as the model learned them.

    Any model may be set to read `title` if it is there, so that name is taken for passages alone.
    """
    learned = named(settings, "text", "document")[:1] or ("text",)
    column = column or chosen(learned, ("text",), header, where)[0]
    if title and _same(title, column):
        raise UserError(f"--title and --column both name {title!r}; leave --title out.")
    if title is not None or not (heading := settings.get("title", "title")):
        return column, title
    wanted = [heading] if heading != "title" and (passages or _same(column, learned[0])) else []
    wanted = [name for name in ([*wanted, "title"] if passages else wanted) if not _same(name, column)]
    names = names_beside(header, [column]) if wanted else []
    if title := next(filter(None, (find_column(names, name, where) for name in wanted)), None):
        log.info(f"Each text is read after its row's {title!r}; --title '' leaves that out.")
    return column, title


def _same(name: str, other: str) -> bool:
    return name.strip().casefold() == other.strip().casefold()


def _identity(model: str, inputs: Sequence[Any], dtype: str) -> str:
    """The fingerprint of a job's parts. That of float32 is what it was before there were other types."""
    return fingerprint([model, *inputs] if dtype == "float32" else [model, *inputs, {"dtype": dtype}])


def embed(
    cluster: Cluster,
    model: Location,
    source: Location,
    output: Location,
    *,
    column: str | None = None,
    title: str | None = None,
    passages: bool = False,
    language: str | Sequence[str] | None = None,
    encoding: str = "utf-8",
    dtype: str = "float32",
    pool: Pool,
) -> dict[str, Any]:
    """Write the rows of `source`, in order, with an `embedding` column. Parts that `output` already has are kept.

    With `passages` there is a row for each. A `title` of "" is none.
    """
    if dtype not in DTYPES:
        raise UserError(f"Vectors cannot be stored as {dtype!r}; give --dtype float32, float16 or int8.")
    languages = None if language is None else named_languages(language)
    found, out = find_model(model), as_path(output)
    given, listing = checked_input(cluster, pool, found, source, out, ("INPUT", "OUTPUT")), listing_of(out)
    if text_reader(given.layout, column, encoding, title, passages).wanted:
        column, title = _columns(corpus_settings(found), header_of(given, encoding), column, title, passages, source)
    reader = text_reader(given.layout, column, encoding, title, passages)
    inputs: list[Any] = [given.digest(), column or "text", encoding]
    if title or passages:
        inputs.append({"title": title or None, "passages": passages})
    if languages:
        inputs.append({"languages": list(languages)})
    digest, unpinned_digests = found.digest(), found.unpinned_digests()
    dtypes = {_identity(model, inputs, kind): kind for model in (digest, *unpinned_digests) for kind in DTYPES}
    identity, unpinned = _identity(digest, inputs, dtype), {_identity(one, inputs, dtype) for one in unpinned_digests}

    with claimed(out), needing_room(out), tempfile.TemporaryFile("w+") as held:
        kept, bad = finished_parts(out, dtypes), BadRows(source, held)
        if others := {dtypes[record["fingerprint"]] for record in kept.values()} - {dtype}:
            other = min(others)
            raise UserError(f"{out} holds {other} vectors; give --dtype {other}, or a new or empty folder as OUTPUT.")
        if any(record["fingerprint"] in unpinned for record in kept.values()):
            log.warning(found.unpinned_warning(f"Some parts in {out}", "embed into a new folder"))
        side: Side | None = next((record["side"] for record in kept.values()), "document")
        begun = next(iter(kept.values()), None)
        work = EmbedPart(
            found, pool.device, column or "text", identity, title or None, passages, side, languages, begun, dtype
        )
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
