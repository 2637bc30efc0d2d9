"""`semcomp index`."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from typer import Argument, Context, Option

import semcomp_platform as platform
from semcomp.io.terminal import plain
from semcomp_jobs.commands.options import Actors, Address, Encoding, GpuShare, Json, Ray
from semcomp_jobs.completion import shipped_models
from semcomp_jobs.console import api_keywords, seldom_collecting, show, working


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def _lines(result: Mapping[str, Any], out: str) -> Iterator[str]:
    counts = {name: result[name] for name in ("added", "changed", "removed", "unchanged")}
    counts |= {"skipped": len(result["skipped"])} if result["skipped"] else {}
    yield ", ".join(f"{count:,} {name}" for name, count in counts.items()) + "."
    if result["learned"] and result["version"] > 1:
        yield "The model was adapted again, and every passage embedded with it."
    others = f", {result['from_python']:,} of them added from Python," if result["from_python"] else ""
    documents, passages = _counted(result["documents"], "document"), _counted(result["passages"], "passage")
    yield f"{plain(out)} has {documents}{others} in {passages}."


def index(
    context: Context,
    source: Annotated[str, Argument(help="A folder of documents or a table, as a path, URI, glob or hf:NAME.")],
    out: Annotated[str, Argument(metavar="INDEX", help="A new folder, or an index to bring up to date.")],
    model: Annotated[
        str | None,
        Option(
            help="The model to embed with. By default one is adapted to the documents.", autocompletion=shipped_models
        ),
    ] = None,
    column: Annotated[str | None, Option(help="A table's column of texts. By default text.")] = None,
    title: Annotated[str | None, Option(help="Its column of titles. By default any title; '' is none.")] = None,
    id: Annotated[str | None, Option(help="Its column of ids. By default any id; with '', rows go by text.")] = None,
    language: Annotated[str | None, Option(help="For keyword search, as de or de,fr. By default it is found.")] = None,
    encoding: Encoding = None,
    relearn: Annotated[bool, Option("--relearn", help="Adapt a model now, and embed everything with it.")] = False,
    replace: Annotated[bool, Option("--replace", help="Follow a source that is empty, or is another one.")] = False,
    workers: Actors = None,
    gpus_per_worker: GpuShare = 0,
    address: Address = None,
    ray: Ray = False,
    as_json: Json = False,
) -> None:
    """Build a search index of documents, or bring it up to date. It remembers its model and columns."""
    with working(as_json, "give the same command again to finish"), seldom_collecting():
        result = platform.index(**api_keywords(context))
    show(as_json, result, _lines(result, out))
