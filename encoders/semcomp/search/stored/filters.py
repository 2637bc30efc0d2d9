"""A search's `where` as LanceDB's filter. Names are our own, and each value is a literal of its column's type."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa

from semcomp.errors import UserError, unknown
from semcomp.search.stored.layout import FIELDS, PLACE, Layout, is_list

Where = Mapping[str, Any]

MAX_VALUES = 10_000
_COMPARISONS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_OPERATORS = ("eq", "ne", "in", "nin", "prefix", *_COMPARISONS)
_NUMERAL = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?")
_TRUTHS = {"true": True, "false": False}


def text_literal(text: str) -> str:
    from lancedb.expr import lit

    return str(lit(text).to_sql())


def _number(value: Any, kind: pa.DataType) -> str:
    if isinstance(value, bool) or not isinstance(value, str | Real | Decimal):
        raise TypeError
    if not math.isfinite(number := Decimal(str(value))) or number.adjusted() < -320:
        raise ValueError
    if pa.types.is_floating(kind):
        return f"CAST({float(number)!r} AS {'DOUBLE' if kind == pa.float64() else 'FLOAT'})"
    if number == int(number) and abs(number) < 1 << 63:
        return str(int(number))
    pa.scalar(number, pa.decimal128(38, places := max(-int(number.as_tuple().exponent), 0)))
    return f"CAST('{number:f}' AS DECIMAL(38, {places}))"


def _moment(value: Any, kind: pa.DataType) -> str:
    """As Arrow counts it. A date is its midnight, and a time with no zone is in the column's."""
    if isinstance(value, str):
        value = (time if pa.types.is_time(kind) else datetime).fromisoformat(value)
    if not isinstance(value, date | time | timedelta):
        raise TypeError
    if pa.types.is_timestamp(kind) and isinstance(value, date):
        value = value if isinstance(value, datetime) else datetime.combine(value, time())
        if value.tzinfo is None and kind.tz:
            value = value.replace(tzinfo=pa.scalar(0, kind).as_py().tzinfo)
    return str(pa.scalar(value, kind).value)


def _literal(name: str, kind: pa.DataType, value: Any) -> str:
    """Text may stand for a number, a truth or a date, as it must on a command line or in JSON."""
    with suppress(TypeError, ValueError, ArithmeticError, KeyError):
        if pa.types.is_string(kind) and isinstance(value, str | date | time | Real | Decimal):
            return text_literal(value.isoformat() if isinstance(value, date | time) else str(value))
        if pa.types.is_binary(kind) and isinstance(value, bytes):
            return f"X'{value.hex()}'"
        if pa.types.is_boolean(kind) and isinstance(value, bool | str):
            return str(_TRUTHS[str(value).lower()])
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            return _number(value, kind)
        if pa.types.is_temporal(kind):
            return _moment(value, kind)
    raise UserError(f"The column {name!r} holds {kind}, and cannot be compared with {value!r:.80}; give such a value.")


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return (value.astype("datetime64[us]") if isinstance(value, np.datetime64) else value).item()
    return value


def _read_as(column: str, kind: pa.DataType, value: Any) -> tuple[str, pa.DataType]:
    """A CSV's cells are all text. Beside a number or a truth they are read as such, but a long id is not rounded."""
    if pa.types.is_string(kind) and isinstance(value, bool):
        return f"TRY_CAST({column} AS BOOLEAN)", pa.bool_()
    if pa.types.is_string(kind) and isinstance(value, Real | Decimal):
        exact = isinstance(value, int) and abs(value) >= 1 << 53
        return (column, kind) if exact else (f"TRY_CAST({column} AS DOUBLE)", pa.float64())
    return column, kind


def _counted(column: str, kind: pa.DataType) -> str:
    """Dates and times are compared as whole numbers, so no zone or precision is lost on the way."""
    return f"CAST({column} AS {'INT' if kind.bit_width == 32 else 'BIGINT'})" if pa.types.is_temporal(kind) else column


def _any_of(name: str, column: str, kind: pa.DataType, given: Any) -> str:
    """Never null, so that it can be negated."""
    several = isinstance(given, Collection) and not isinstance(given, str | bytes | Mapping)
    if len(values := list(given) if several else [given]) > MAX_VALUES:
        raise UserError(f"The filter on {name!r} has {len(values):,} values; give {MAX_VALUES:,} at most.")
    tests, literals = [f"{column} IS NULL"] if any(value is None for value in values) else [], defaultdict(list)
    for value in map(_plain, values):
        cells, read = _read_as(column, kind, value)
        item = read.value_type if is_list(read) else read
        if value is not None and not pa.types.is_null(item):
            literals[cells, item].append(_literal(name, item, value))
    for (cells, item), found in literals.items():
        if not is_list(kind):
            test = f"{_counted(cells, item)} IN ({', '.join(found)})"
        else:
            counted = f"arrow_cast({cells}, 'List(Int{item.bit_width})')" if pa.types.is_temporal(item) else cells
            test = f"array_has_any({counted}, make_array({', '.join(found)}))"
        tests.append(f"({cells} IS NOT NULL AND {test})")
    return f"({' OR '.join(tests) or 'false'})"


def _test(name: str, column: str, kind: pa.DataType, operator: str, value: Any) -> str:
    if (operator := str(operator).removeprefix("$")) not in _OPERATORS:
        raise unknown(f"operator for the column {name!r} called", operator, _OPERATORS)
    if operator in ("eq", "in", "ne", "nin"):
        return ("NOT " if operator.startswith("n") else "") + _any_of(name, column, kind, value)
    if pa.types.is_null(kind):
        return "false"
    if is_list(kind) or (operator == "prefix" and not pa.types.is_string(kind)):
        raise UserError(f"The column {name!r} holds {kind}, which has no {operator}; give a value or a list of them.")
    if operator == "prefix":
        return f"starts_with({column}, {_literal(name, kind, value)})"
    value = _plain(value)
    is_numeral = isinstance(value, str) and _NUMERAL.fullmatch(value)
    column, kind = _read_as(column, kind, 0.0 if is_numeral or type(value) is int else value)
    return f"{_counted(column, kind)} {_COMPARISONS[operator]} {_literal(name, kind, value)}"


def as_filter(where: Where | None, layout: Layout) -> str | None:
    """All of its conditions must hold. Each is a value, a list of values, None, or operators with their values."""
    if where is not None and not isinstance(where, Mapping):
        raise UserError(f"where cannot be {where!r:.80}; give columns and their values, as {{'path': 'faq.md'}}.")
    sources, tests = {name: name for name in PLACE} | layout.sources, []
    for name, given in (where or {}).items():
        if name not in sources:
            raise unknown("column", str(name), sources)
        column = sources[name]
        kind = (FIELDS.field(column) if column in FIELDS.names else layout.schema.field(name)).type
        if not (operators := given if isinstance(given, Mapping) else {"eq": given}):
            raise UserError(f"The filter on {name!r} is empty; give a value, or one of {', '.join(_OPERATORS)}.")
        tests += [_test(name, column, kind, *pair) for pair in operators.items()]
    return " AND ".join(tests) or None


def with_keys(keys: Iterable[str]) -> list[str]:
    """Filters that together find those documents."""
    literals = [text_literal(key) for key in dict.fromkeys(keys)]
    return [f"key IN ({', '.join(literals[at : at + MAX_VALUES])})" for at in range(0, len(literals), MAX_VALUES)]
