"""JSON objects as rows: one on each line, or all in one array."""

import json
import marshal
import math
import re
import tempfile
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import pyarrow as pa

from semcomp.errors import UserError
from semcomp.io.atomic import needing_room
from semcomp.io.files import MAX_LINE, TOO_LONG, decoded_lines, is_decoded, open_text, suffix_of, undecodable
from semcomp.io.paths import AnyPath
from semcomp.text.normalization.surrogates import without_surrogates
from semcomp_platform.data.tables.columns import CHUNK_ROWS, Nested, find_column, require_columns
from semcomp_platform.data.tables.faults import BadRow, OnBadRow, line_error, log
from semcomp_platform.data.tables.json_types import Shape, as_text, exact_number

MAX_DEPTH = 32
MAX_COLUMNS = 2000

_SPACE = re.compile(r"[\s\ufeff]*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class _Fault(Exception):
    """Its message is the end of a sentence about a row."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs) and (lost := [key for key, value in pairs if record[key] != value]):
        raise _Fault(f"has the key {lost[0][:40]!r} twice; keep one.")
    return record


_CONSTANTS = {"Infinity": math.inf, "-Infinity": -math.inf, "NaN": None}
"""Python writes NaN for a missing value of any type."""
_DECODER = json.JSONDecoder(
    parse_constant=_CONSTANTS.get, parse_float=exact_number, object_pairs_hook=_object, strict=False
)
_SKIMMER = json.JSONDecoder(object_pairs_hook=len, strict=False)
"""Finds where a value ends."""


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth, level = depth + 1, [x for item in level for x in (item.values() if isinstance(item, dict) else item)]
    return depth


def _record(line: str) -> dict[str, Any]:
    if len(line) > MAX_LINE:
        raise _Fault(TOO_LONG)
    try:
        record = _DECODER.decode(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise _Fault("is not a whole JSON object; write one object on each line, or an array of them in a .json file.")
    if line.count("[") + line.count("{") > MAX_DEPTH and _depth(record) > MAX_DEPTH:
        raise _Fault(f"is nested more than {MAX_DEPTH} deep; flatten it.")
    return _DECODER.decode(without_surrogates(as_text(record))) if _SURROGATE.search(line) else record


def _cleaned(record: dict[str, Any], wanted: Mapping[str, str], spellings: dict[str, str]) -> dict[str, Any]:
    """With each wanted key spelt as it first was, and holding a string."""
    for column in wanted:
        try:
            key = find_column(record, column, "")
        except UserError as error:
            raise _Fault(str(error).strip()) from None
        if key is not None:
            if isinstance(value := record[key], dict | list) and not isinstance(wanted[column], Nested):
                by_columns = all(isinstance(other, type(value)) for other in record.values())
                remedy = (
                    "write an object for each row (in pandas, orient='records')" if by_columns else "make it a string"
                )
                raise _Fault(f"has a list or object as its {key!r}; {remedy}.")
            spelling = spellings.setdefault(column, key)
            if spelling != key:
                del record[key]
            record[spelling] = value if value is None or isinstance(value, str) else as_text(value)
    return record


def _items(path: AnyPath, encoding: str) -> Iterator[tuple[int, str]]:
    """The text of each item of an array, after its line. Only two items' worth of the file is held at a time."""
    text, position, line = "", 0, 1

    def advance(to: int) -> str:
        """Go on to the first mark at or after `to`, and give it."""
        nonlocal text, position, line
        while True:
            to = _SPACE.match(text, to).end()  # type: ignore[union-attr]
            line, position = line + text.count("\n", position, to), to
            if len(text) - position > MAX_LINE or not (more := stream.read(MAX_LINE + 1)):
                return text[position : position + 1]
            text, position, to = text[position:] + more, 0, 0

    with open_text(path, encoding) as stream:
        advance(0)
        mark = advance(position + 1)
        while mark != "]":
            try:
                end = _SKIMMER.raw_decode(text, position)[1]
            except (ValueError, RecursionError) as error:
                fault = text.count("\n", position, getattr(error, "pos", position))
                limits = f"over {MAX_LINE:,} characters long or {MAX_DEPTH} deep"
                cause = f"has an item that is not valid JSON, is cut short, or is {limits}; mend it."
                raise line_error(path, line + fault, cause) from None
            if not is_decoded(item := text[position:end]):
                raise undecodable(path, line, text[: end + 65536].splitlines(), encoding)
            yield line, item
            if (mark := advance(end)) == ",":
                mark = advance(position + 1)
            elif mark != "]":
                raise line_error(path, line, "has neither a comma nor ] after an item; check that the file is whole.")
        if advance(position + 1):
            raise line_error(path, line, "goes on after the end of its array; put every object in one array.")


def _is_array(path: AnyPath, encoding: str) -> bool:
    """Both kinds of JSON are saved as .json."""
    with open_text(path, encoding) as stream:
        return suffix_of(path) == ".json" and stream.read(4096).lstrip("\ufeff \t\n").startswith("[")


def _records(path: AnyPath, wanted: Mapping[str, str], encoding: str, on_bad: OnBadRow) -> Iterator[dict[str, Any]]:
    spellings: dict[str, str] = {}
    keys: set[str] = set()
    items = _items(path, encoding) if _is_array(path, encoding) else enumerate(decoded_lines(path, encoding), 1)
    first_bad, any_read = None, False
    for row, (number, text) in enumerate((item for item in items if item[1].strip()), 1):
        try:
            record, any_read = _cleaned(_record(text), wanted, spellings), True
        except _Fault as fault:
            on_bad(bad := BadRow(row, number, str(fault)))
            record, first_bad = {}, first_bad or bad
        keys.update(record)
        if len(keys) > MAX_COLUMNS:
            raise line_error(path, number, f"brings the keys to over {MAX_COLUMNS:,}; give every object the same few.")
        yield record
    if first_bad and not any_read:
        raise line_error(path, first_bad.line, first_bad.cause)


def read_json(path: AnyPath, wanted: Mapping[str, str], encoding: str, on_bad: OnBadRow) -> Iterator[pa.Table]:
    """A column's type depends on all of its values, so the chunks wait in a temporary file until those are known."""
    records, shapes, sizes = _records(path, wanted, encoding, on_bad), dict[str, Shape](), []
    with needing_room(tempfile.gettempdir()), tempfile.TemporaryFile() as held:
        while rows := list(islice(records, CHUNK_ROWS)):
            columns = {key: [row.get(key) for row in rows] for key in dict.fromkeys(key for row in rows for key in row)}
            for key, values in columns.items():
                shapes.setdefault(key, Shape()).add(values)
            sizes.append((len(rows), held.write(marshal.dumps(columns))))
        require_columns(list(shapes), wanted, path)
        types = {key: shape.arrow_type() for key, shape in shapes.items()}
        if mixed := [repr(key[:40]) for key in types if types[key] is None]:
            log.info(f"In {path}, no one type holds the values of {', '.join(mixed[:12])}, so they are kept as text.")
        held.seek(0)
        for count, size in sizes:
            columns = marshal.loads(held.read(size))
            yield pa.table({key: _array(columns.get(key) or [None] * count, kind) for key, kind in types.items()})


def _array(values: list[Any], kind: pa.DataType | None) -> pa.Array:
    if kind is None:
        values = [value if value is None or isinstance(value, str) else as_text(value) for value in values]
    return pa.array(values, pa.large_string() if kind is None else kind)
