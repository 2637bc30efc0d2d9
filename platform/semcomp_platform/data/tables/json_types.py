"""The Arrow type that holds a column of JSON values exactly, if there is one."""

import json
import sys
from decimal import Decimal
from typing import Any

import pyarrow as pa

MAX_FIELDS = 1000
"""Objects with more keys than this between them are maps, which no struct suits."""

_DOUBLE_DIGITS = 17


def exact_number(digits: str) -> float | bytes:
    """A number that a double cannot hold stays as its digits. They are bytes, which no other JSON value is."""
    value = float(digits)
    mantissa = digits.lower().partition("e")[0].replace(".", "").strip("-0")
    if not mantissa or (len(mantissa) <= _DOUBLE_DIGITS and sys.float_info.min <= abs(value) < 1 << 53):
        return value
    exact = value and abs(value) <= sys.float_info.max and Decimal(repr(value)) == Decimal(digits)
    return value if exact else digits.encode()


def as_text(value: Any) -> str:
    """As JSON, with every digit."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_text(key)}: {as_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_text, value)) + "]"
    return value.decode() if isinstance(value, bytes) else json.dumps(value, ensure_ascii=False)


class Shape:
    """What has been seen at one place in the rows: in a column, in a list's items, or under an object's key."""

    def __init__(self) -> None:
        self.kinds: set[type] = set()
        self.least = self.most = 0
        self.items: Shape | None = None
        self.fields: dict[str, Shape] = {}

    def add(self, values: list[Any]) -> None:
        self.kinds |= (kinds := set(map(type, values)) - {type(None)})
        if int in kinds:
            whole = [value for value in values if type(value) is int]
            self.least, self.most = min(self.least, *whole), max(self.most, *whole)
        if self.kinds == {list}:
            self.items = self.items or Shape()
            self.items.add([item for value in values for item in value or ()])
        if self.kinds == {dict}:
            for key in dict.fromkeys(key for value in values for key in value or ()):
                if len(self.fields) <= MAX_FIELDS:
                    self.fields.setdefault(key, Shape()).add([value.get(key) for value in values if value])

    def arrow_type(self) -> pa.DataType | None:
        """Parquet has no struct without fields."""
        if self.kinds == {list}:
            return None if not self.items or (item := self.items.arrow_type()) is None else pa.large_list(item)
        if self.kinds == {dict}:
            fields = {key: shape.arrow_type() for key, shape in self.fields.items()}
            sound = 0 < len(fields) <= MAX_FIELDS and all(kind is not None for kind in fields.values())
            return pa.struct(fields) if sound else None
        if self.kinds == {int}:
            if self.least >= -(1 << 63) and self.most < 1 << 63:
                return pa.int64()
            return pa.uint64() if self.least >= 0 and self.most < 1 << 64 else None
        if self.kinds in ({float}, {int, float}):
            return pa.float64() if max(-self.least, self.most) <= 1 << 53 else None
        if len(self.kinds) == 1:
            return {str: pa.large_string(), bool: pa.bool_()}.get(next(iter(self.kinds)))
        return None if self.kinds else pa.null()
