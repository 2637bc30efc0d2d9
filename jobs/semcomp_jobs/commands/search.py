"""`semcomp search`, which never starts Ray."""

import base64
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from semcomp.errors import FULL_INSTALL, UserError
from semcomp.io.terminal import plain
from semcomp_jobs.commands.options import Json
from semcomp_jobs.completion import shipped_models
from semcomp_jobs.console import seldom_collecting, show, working

if TYPE_CHECKING:
    from semcomp.search.stored.layout import Layout

_SIGNS = {"!=": "nin", "<=": "lte", ">=": "gte", "^=": "prefix", "=": "in", "<": "lt", ">": "gt"}
_CONDITION = re.compile(f"(.+?)({'|'.join(map(re.escape, _SIGNS))})(.*)", re.DOTALL)
_ANSWERS = 0.5
"""The relevance under which a passage probably does not answer."""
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


def _row_lines(hit: Mapping[str, Any], column: str) -> Iterator[str]:
    yield f"{hit['score']:.3f}  row {hit['row']:,}"
    for name, value in hit["columns"].items():
        if value not in (None, ""):
            yield f"    {plain(name)}: {_brief(hit.get('passage', value) if name == column else value)}"


def _excerpt(passage: str, query: str) -> str:
    """The stretch of it that has most of the query's words, where a rare word counts for more."""
    text = " ".join(passage.split())
    words = set(re.findall(r"\w{2,}", query.lower()))
    places = [[found.start() for found in re.finditer(re.escape(word[:12]), text, re.IGNORECASE)] for word in words]

    def worth(start: int) -> float:
        return sum(1 / len(found) for found in places if any(0 <= one - start < _SHOWN - 20 for one in found))

    starts = [0, *(max(place - _SHOWN // 5, 0) for found in places for place in found)]
    if len(text) <= _SHOWN or not (start := max(sorted(starts), key=worth)):
        return _brief(text)
    return "…" + _brief(text[text.find(" ", start, start + 20) + 1 or start :])


def _passage_lines(hit: Mapping[str, Any], layout: "Layout", query: str) -> Iterator[str]:
    columns = hit["columns"]
    name = f"row {hit['row']:,}" if columns[layout.key] in (None, "") else columns[layout.key]
    place = [name, hit["page"] and f"page {hit['page']}", hit["heading"] or columns.get(layout.title)]
    yield f"{hit['relevance']:.2f}  " + "  ·  ".join(_brief(one) for one in place if one not in (None, ""))
    yield f"      {_excerpt(hit['passage'], ' '.join([query, *_corrections([hit]).values()]))}"
    for name in layout.schema.names:
        if name not in (layout.key, layout.text, layout.title) and columns[name] not in (None, ""):
            yield f"      {plain(name)}: {_brief(columns[name])}"


def _corrections(hits: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    return {typo: word for hit in hits for typo, word in hit.get("corrected", {}).items()}


def _conditions(given: Sequence[str]) -> dict[str, dict[str, Any]]:
    """What follows the sign is the value as it stands. Several `=` on one column mean any of them."""
    where = defaultdict[str, dict[str, Any]](dict)
    for condition in given:
        if not (parts := _CONDITION.fullmatch(condition)):
            raise UserError(f"--where cannot be {condition!r}; write it as path=faq.md, 'year>=2020' or path^=api/.")
        name, sign, value = parts.groups()
        if (operator := _SIGNS[sign]) in ("in", "nin"):
            where[name].setdefault(operator, []).append(value)
        elif where[name].setdefault(operator, value) != value:
            raise UserError(f"--where has {name}{sign} twice; give one of them.")
    return dict(where)


def search(
    vectors: Annotated[str, Argument(metavar="INDEX", help="What semcomp index built, or semcomp embed wrote.")],
    query: Annotated[str, Argument(help="What to search for, in quotes.")],
    top: Annotated[int, Option(min=1, max=10_000, help="How many hits to give.")] = 10,
    where: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="Or !=, <, <=, >, >=, ^= (starts with); may be repeated.")
    ] = None,
    rerank: Annotated[
        str | None, Option(metavar="MODEL", help="A model of pairs or a cross-encoder.", autocompletion=shipped_models)
    ] = None,
    bm25: Annotated[
        bool | None, Option("--bm25/--no-bm25", help="Fuse with keyword search. By default only in an index.")
    ] = None,
    model: Annotated[str | None, Option(help="For embeddings. By default the one that made them.")] = None,
    column: Annotated[str | None, Option(help="The embedded column, if the embeddings do not say.")] = None,
    language: Annotated[str | None, Option(help="For embeddings, as de or de,fr. By default theirs.")] = None,
    as_json: Json = False,
) -> None:
    """Find the passages of an index, or the rows of an embedded table, that best answer a query."""
    with working(as_json), seldom_collecting():
        from semcomp.io.paths import as_path
        from semcomp.search import Index
        from semcomp.search.stored.folder import is_index

        if not find_spec("polars") and not is_index(as_path(vectors)):
            raise UserError(f"{vectors} holds no index; give one, or to search embeddings {FULL_INSTALL}.")
        conditions, index = _conditions(where or ()), Index(vectors, model, column, language=language)
        hits = index.search(query, top, bm25, where=conditions, rerank=rerank)
    result = {"results": _as_json(hits)}
    if not is_index(index.folder):
        lines = [line for hit in hits for line in _row_lines(hit, index.store.column)]
        return show(as_json, result, lines or ["No row has a vector."])
    answered = any(hit["relevance"] >= _ANSWERS for hit in hits)
    lines = [f"Corrected: {plain(typo)} to {plain(word)}" for typo, word in _corrections(hits).items()]
    if not hits:
        lines.append("No passage meets the filter." if where else "Nothing answers this.")
    elif not answered:
        lines.append("Nothing answers this. The nearest passages are:")
    lines += [line for hit in hits for line in _passage_lines(hit, index.manifest.layout, query)]
    show(as_json, result | {"answered": answered}, lines)
