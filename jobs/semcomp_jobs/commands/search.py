"""`semcomp search`, which never starts Ray."""

import base64
import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from typer import Argument, Option

from semcomp.io.terminal import plain
from semcomp_jobs.commands.options import Json
from semcomp_jobs.console import show, working

_SHOWN = 300
"""Characters of a passage or a cell. `--json` gives them whole."""


def _as_json(value: Any) -> Any:
    """A row may hold dates, decimals, bytes and NaN."""
    if isinstance(value, Mapping):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if value is None or isinstance(value, str | int):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _brief(value: object) -> str:
    text = " ".join(str(value)[: 4 * _SHOWN].split())
    return plain(text if len(text) <= _SHOWN else f"{text[:_SHOWN]}…")


def _lines(hit: Mapping[str, Any], column: str) -> Iterator[str]:
    yield f"{hit['score']:.3f}  row {hit['row']:,}"
    for name, value in hit["columns"].items():
        if value not in (None, ""):
            yield f"    {plain(name)}: {_brief(hit.get('passage', value) if name == column else value)}"


def search(
    vectors: Annotated[str, Argument(help="The OUTPUT of semcomp embed.")],
    query: str,
    top: Annotated[int, Option(min=1, max=10_000, help="How many rows to give.")] = 10,
    bm25: Annotated[bool, Option("--bm25", help="Fuse the cosine with keyword search.")] = False,
    model: Annotated[str | None, Option(help="By default the one that made the vectors.")] = None,
    column: Annotated[str | None, Option(help="That was embedded, if the folder does not say.")] = None,
    language: Annotated[str | None, Option(help="For --bm25, as de or de,fr. By default the folder's.")] = None,
    as_json: Json = False,
) -> None:
    """Find the rows of an embedded table that best answer a query."""
    with working(as_json):
        from semcomp.search import Index

        hits = (index := Index(vectors, model, column, language=language)).search(query, top, bm25)
    lines = [line for hit in hits for line in _lines(hit, index.store.column)]
    show(as_json, {"results": _as_json(hits)}, lines or ["No row has a vector."])
