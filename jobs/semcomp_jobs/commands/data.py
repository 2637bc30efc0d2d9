"""`semcomp data`."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from typer import Argument, Option

import semcomp_platform as platform
from semcomp_jobs.commands.options import Json
from semcomp_jobs.console import show, working
from semcomp_jobs.display import results as display


def data(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[NAME]...", help="Data sets, corpora, evaluations or suites. By default all."),
    ] = None,
    fetch: Annotated[bool, Option("--fetch", help="Download those that are not at hand.")] = False,
    out: Annotated[str | None, Option(help="Fetch, and copy into this folder: a $SEMCOMP_DATA, or a mirror.")] = None,
    as_json: Json = False,
) -> None:
    """List the public corpora and sets, with their sizes, terms and sources, or fetch them."""
    with working(as_json, "give the same command again to go on with the sets that are left"):
        result = platform.datasets(names or (), fetch=fetch, out=out)
    lines = [line for name, facts in result["datasets"].items() for line in _described(name, facts, result["mirror"])]
    lines += [f"{name} was skipped: {reason}" for name, reason in result["skipped"].items()]
    lines += [f"Those at hand are in {out}"] if out is not None else []
    show(as_json, result, map(display.plain, lines))


def _described(name: str, facts: Mapping[str, Any], mirror: str | None) -> Iterator[str]:
    if facts["at_hand"]:
        place = "the cache" if facts["at_hand"] == "cache" else "$SEMCOMP_DATA"
        state = f"at hand in {place}, {max(facts['bytes'] / 1e6, 0.1):,.1f} MB"
    elif mirror:
        state = "not at hand; --fetch asks the mirror"
    else:
        state = f"not at hand; {'--fetch downloads it' if facts['downloads'] else facts['by_hand']}"
    yield f"{name}: {state}"
    yield f"  {facts['title']}: {facts['size']}"
    yield f"  terms: {facts['terms']}"
    yield f"  source: {facts['source']}"
