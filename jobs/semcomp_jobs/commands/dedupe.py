"""`semcomp dedupe`."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from typer import Argument, Context, Option

import semcomp_platform as platform
from semcomp.io.terminal import plain
from semcomp_jobs.commands.options import Actors, Address, Encoding, Json, Ray
from semcomp_jobs.console import api_keywords, seldom_collecting, show, working


def _brief(text: str) -> str:
    return plain(" ".join(text.split())[:100])


def _lines(result: Mapping[str, Any], out: str, against: str | None) -> Iterator[str]:
    copies, exact, where = result["duplicates"], result["exact"], f" of rows in {plain(against)}" if against else ""
    yield f"Duplicates{where}: {copies:,} of {result['rows']:,} rows ({exact:,} exact, {copies - exact:,} reworded)."
    if copies:
        yield f"Rows that have copies: {result['groups']:,}, with at most {result['most_copies']:,} each."
    if result["blank"]:
        yield f"Blank rows, which are not marked: {result['blank']:,}."
    if result["unreadable"]:
        yield f"Rows that are not English prose, of which only exact copies are marked: {result['unreadable']:,}."
    if result["least_sure"]:
        yield f"The least sure, at a threshold of {result['threshold']:g}:"
    for one in result["least_sure"]:
        yield f"  {one['score']:.2f}  row {one['row']:,}: {_brief(one['text'])}"
        yield f"    of  row {one['duplicate_of']:,}: {_brief(one['kept_text'])}"
    yield f"Every row is in {plain(out)}; keep those with no duplicate_of."


def dedupe(
    context: Context,
    source: Annotated[str, Argument(help="A table, or a file with a text on each line: a path, URI, glob or hf:NAME.")],
    out: Annotated[str, Argument(help="A new .csv, .tsv or .parquet file, or with no suffix a folder of parts.")],
    column: Annotated[str | None, Option(help="The column of texts. By default text.")] = None,
    against: Annotated[str | None, Option(metavar="OTHER", help="Mark only the rows that this table has.")] = None,
    against_column: Annotated[str | None, Option(help="OTHER's column of texts. By default as --column.")] = None,
    threshold: Annotated[float | None, Option(help="The score that a copy needs. 1 marks exact copies alone.")] = None,
    model: Annotated[str | None, Option(help="A matcher of your own. By default starter-match.")] = None,
    encoding: Encoding = None,
    workers: Actors = None,
    address: Address = None,
    ray: Ray = False,
    as_json: Json = False,
) -> None:
    """Mark the rows that say what an earlier row says. None is deleted."""
    with working(as_json, "give the same command again to go on from what is finished"), seldom_collecting():
        result = platform.dedupe(**api_keywords(context))
    show(as_json, result, _lines(result, out, against))
