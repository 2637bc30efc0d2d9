"""A list or a mapping in a cell, as JSON, Python, NumPy, R and databases write one."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from semcomp_platform.data.tables import find_column, strings

Nest = list[Any] | dict[str, Any]
"""Every scalar in it is text, spelt as in the cell so that 007 and 1.10 stay as they are, or None."""

MAX_DEPTH = 8

_CALL = r"(?:(?:np|numpy)\.\w+|array|tensor|c|set|frozenset|list)\("
_START = re.compile(rf"""[\[{{]|{_CALL}|\((?=\)|['"]|.*,[ )])""", re.DOTALL)
_TOKEN = re.compile(
    rf"""\s*+(?:(?P<quoted>'(?>(?:[^'\\]|\\.)*)'|"(?>(?:[^"\\]|\\.)*)")|(?P<open>{_CALL}|[\[{{(])|(?P<close>[\]}})])"""
    r"""|,|(?P<colon>:)|dtype=[^)]*+|(?P<bare>[^,:\[\]{}()'"]++))""",
    re.DOTALL,
)
_UNQUOTED = re.compile(r"""\[(?!['"]|np\.)([^\[\]{}"]*)\]""")
_SCALAR = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|true|false|null|none|nan|\.\.\.", re.IGNORECASE)
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)", re.DOTALL)
_CLOSING = {"[": "]", "{": "}", "(": ")"}
_COLON = object()


def as_cell(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def cell_texts(chunk: pa.Table, column: str, file: object) -> list[str | None]:
    """A column's values as text, with lists and mappings as JSON."""
    if (name := find_column(chunk.column_names, column, file)) is not None:
        values = chunk[name]
        if pa.types.is_nested(getattr(values.type, "storage_type", values.type)):
            return [None if one is None else as_cell(one) for one in values.to_pylist(maps_as_pydicts="lossy")]
    return strings(chunk, column, file)


def _unescaped(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        code = match[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else {"n": "\n", "t": "\t", "r": "\r"}.get(code, code)

    # JSON writes a character past U+FFFF as two escapes.
    return _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _bare(text: str) -> list[str | None]:
    """NumPy parts numbers by spaces, and a word with no quotes may have spaces in it."""
    words = re.sub(r"\bnp\.(True|False)_", r"\1", text).split()
    if not all(map(_SCALAR.fullmatch, words)):
        return [text.strip()]
    return [None if word.lower() in ("null", "none", "nan") else word for word in words]


def _tokens(cell: str) -> Iterator[re.Match[str]]:
    place = 0
    while place < len(cell) and (token := _TOKEN.match(cell, place)):
        place = token.end()
        yield token


def _closed(bracket: str, items: list[Any], outermost: bool) -> Any:
    """Parentheses around one value, as in `array([1])` and `np.int64(1)`, are that value."""
    if _COLON not in items:
        wraps = bracket == "(" and len(items) == 1 and not (outermost and isinstance(items[0], str))
        return items[0] if wraps else items
    keys, colons, values = items[::3], items[1::3], items[2::3]
    sound = len(keys) == len(values) == colons.count(_COLON) == items.count(_COLON)
    return dict(zip(keys, values, strict=True)) if sound and all(isinstance(key, str) for key in keys) else _COLON


def literal(cell: str) -> Nest | None:
    """None unless the whole cell is one list or mapping."""
    if not _START.match(cell := cell.strip()):
        return None
    if unquoted := _UNQUOTED.fullmatch(cell):
        return [item for part in unquoted[1].split(",") for item in _bare(part)]
    unclosed: list[tuple[str, list[Any]]] = []
    for token in _tokens(cell):
        if token["open"]:
            if len(unclosed) == MAX_DEPTH:
                return None
            unclosed.append((token["open"][-1], []))
        elif token["close"]:
            bracket, items = unclosed.pop()
            if token["close"] != _CLOSING[bracket] or (value := _closed(bracket, items, not unclosed)) is _COLON:
                return None
            if not unclosed:
                return value if token.end() == len(cell) else None
            unclosed[-1][1].append(value)
        elif token["quoted"]:
            unclosed[-1][1].append(_unescaped(token["quoted"][1:-1]))
        elif token["colon"]:
            unclosed[-1][1].append(_COLON)
        elif token["bare"]:
            unclosed[-1][1].extend(_bare(token["bare"]))
    return None


def is_literal(cell: str) -> bool:
    """`[POS]` may as well be a class's name."""
    alone = re.fullmatch(r"""[\[{]([^,:'"\[{(]+)[\]}]""", cell)
    return literal(cell) is not None and not (alone and not all(map(_SCALAR.fullmatch, alone[1].split())))
