"""Docstrings, descriptions and JSON schemas as Markdown."""

import inspect
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from textwrap import dedent
from typing import Any

Schema = Mapping[str, Any]

_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_CODE = re.compile(r"(`[^`]*`)")
_LITERAL = re.compile(r"\$[A-Z_]+(?:/\w+)?|(?<![\w-])--[a-z][a-z-]*")
"""Variables and options, which help texts leave unmarked."""


def anchor(heading: str) -> str:
    """As GitHub makes it."""
    return "#" + re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def contents(headings: Mapping[str, str]) -> str:
    """Links on one line, from each one's text and its heading."""
    return " · ".join(f"[{text}]({anchor(heading)})" for text, heading in headings.items())


def prose(text: str | None) -> str:
    """On one line. Outside backticks, nothing in it is taken for markup."""
    pieces = _CODE.split(" ".join((text or "").split()))
    pieces[::2] = [_LITERAL.sub(r"`\g<0>`", piece) for piece in pieces[::2]]
    pieces = _CODE.split("".join(pieces))
    pieces[::2] = [re.sub(r"[*<$\\]|(?<!\w)_|(?<=\])\(", r"\\\g<0>", piece) for piece in pieces[::2]]
    return "".join(pieces)


def verbatim(text: str) -> str:
    return f"```text\n{text}\n```"


def docstring(text: str | None) -> Iterator[str]:
    """Equations, examples and aligned lists of arguments keep their layout."""
    for paragraph in inspect.cleandoc(text or "").split("\n\n"):
        is_laid_out = re.search(r"^ |^\w+: .*\n\w+: ", paragraph, re.MULTILINE)
        yield verbatim(dedent(paragraph)) if is_laid_out else prose(paragraph)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """With no rows there is no table. A column that is empty throughout is left out."""
    if not (rows := list(rows)):
        return ""
    used = [index for index in range(len(header)) if any(row[index] for row in rows)]
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(line[index].replace("|", r"\|") for index in used) + " |" for line in lines)


def value(given: Any) -> str:
    """As JSON, but a string has no quotes unless it is empty."""
    return f"`{given if given and isinstance(given, str) else json.dumps(given, ensure_ascii=False)}`"


def _number(bound: float) -> str:
    return f"{int(bound):,}" if bound == int(bound) else str(bound)


def type_of(schema: Schema) -> str:
    """In words. A named object is a link to its heading."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return f"[{name}]({anchor(name)})"
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(map(type_of, schema["anyOf"])))
    if "const" in schema or "enum" in schema:
        return " or ".join(map(value, schema.get("enum") or [schema["const"]]))
    kind = schema.get("type", "any")
    if "prefixItems" in schema:
        return f"[{', '.join(map(type_of, schema['prefixItems']))}]"
    if kind == "array":
        return f"list[{type_of(items)}]" if (items := schema.get("items")) else "list"
    if kind == "object" and isinstance(values := schema.get("additionalProperties"), Mapping) and values:
        return f"map[string, {type_of(values)}]"
    bounds = ", ".join(f"{sign} {_number(schema[key])}" for key, sign in _BOUNDS.items() if key in schema)
    return f"{kind} {bounds}".strip()


def default_of(name: str, schema: Schema) -> str:
    """Of a property of the object `schema`."""
    field = schema["properties"][name]
    if name in schema.get("required", ()):
        return "required"
    return value(field["default"]) if "default" in field else ""
