"""JSON lines: one object a line."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from semcomp.errors import UserError
from semcomp.files import read_lines
from semcomp_platform.tables.columns import find_column, require_columns
from semcomp_platform.tables.parquet import chunks_of

MAX_DEPTH = 32


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth, level = depth + 1, [x for item in level for x in (item.values() if isinstance(item, dict) else item)]
    return depth


def _record(line: str, where: str) -> dict[str, Any]:
    try:
        record = json.loads(line, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise UserError(f"{where} is not a whole JSON object; write one object on each line.")
    if line.count("[") + line.count("{") > MAX_DEPTH and _depth(record) > MAX_DEPTH:
        raise UserError(f"{where} is nested more than {MAX_DEPTH} deep; flatten it.")
    return record


def read_jsonl(path: Path, wanted: Mapping[str, str], encoding: str) -> Iterator[pl.DataFrame]:
    """polars names no line in its errors, so each is checked on its way to a clean copy, which polars then reads."""
    spellings: dict[str, str] = {}
    keys: dict[str, None] = {}
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as clean:
        for number, line in enumerate(read_lines(path, encoding), 1):
            if line.isspace() or not line:
                continue
            where = f"{path}, line {number},"
            record = _record(line, where)
            for column in wanted:
                if (key := find_column(record, column, where)) is None:
                    continue
                if isinstance(value := record[key], dict | list):
                    raise UserError(f"{where} has a list or object as its {key!r}; make it a string.")
                spelling = spellings.setdefault(column, key)
                if spelling != key:
                    del record[key]
                record[spelling] = value if value is None or isinstance(value, str) else json.dumps(value)
            keys |= dict.fromkeys(record)
            try:
                clean.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")
            except UnicodeError:
                raise UserError(f"{where} has half of a \\u surrogate pair; mend or remove it.") from None
        clean.flush()
        require_columns(list(keys), wanted, path)
        yield from chunks_of(pl.scan_ndjson(clean.name, infer_schema_length=None))
