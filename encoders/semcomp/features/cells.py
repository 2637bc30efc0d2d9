"""What a cell of a table says, in the ways that people and their programs write it."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime

from dateutil.parser import parse

_MISSING = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-"})
_DISPLAY = re.compile(r"[\s$€£¥₹%']")
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d\d\d?)*,\d{3}(\.\d*)?")
_DECIMAL_COMMA = re.compile(r"[-+]?(\d+|\d{1,3}(\.\d{3})+),\d+")
_YEAR_LAST = re.compile(r"\d\d?(/\d\d?/\d\d|[/.-]\d\d?[/.-]\d{4})(?!\d)")
_YEAR_FIRST = re.compile(r"\d{4}[/.-]\d\d?[/.-]\d\d?(?!\d)|\d{4}-\d\d$")
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*(Z|[-+]\d\d:\d\d)?)?")
_MONTH_NAMED = re.compile(r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b.{1,6}\d{4}\b", re.IGNORECASE)
_LONGEST = 64


def number_in(cell: str) -> float:
    """As in `1250.5`, `$1,250.50`, `1.250,5`, `12%` or `(3)`; otherwise NaN."""
    if len(cell) > _LONGEST:
        return math.nan
    cell = _DISPLAY.sub("", cell).replace("−", "-")
    if cell.startswith("(") and cell.endswith(")"):
        cell = f"-{cell[1:-1]}"
    if _GROUPED.fullmatch(cell):
        cell = cell.replace(",", "")
    elif _DECIMAL_COMMA.fullmatch(cell):
        cell = cell.replace(".", "").replace(",", ".")
    return value if _PLAIN.fullmatch(cell) and abs(value := float(cell)) < 1e300 else math.nan


def date_in(cell: str, day_first: bool) -> datetime | None:
    """In UTC, which one with no zone is taken for. `day_first` decides where the year comes last."""
    year_last = _YEAR_LAST.match(cell := cell.strip())
    if len(cell) > _LONGEST or not (year_last or _YEAR_FIRST.match(cell) or _MONTH_NAMED.search(cell)):
        return None
    with suppress(ValueError, OverflowError):
        if _ISO.fullmatch(cell):
            # The general parser would be the slowest step of a large table.
            moment = datetime.fromisoformat(cell)
        else:
            moment = parse(cell, default=datetime(2000, 1, 1), dayfirst=day_first and bool(year_last))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def has_day_first(cell: str) -> bool:
    """Whether it is a date that shows it, as `31/01/2026` and `01.02.2026` do."""
    found = _YEAR_LAST.match(cell.strip())
    return found is not None and ("." in found[0] or int(re.split("[/-]", found[0])[0]) > 12)


def category_in(cell: str) -> str:
    """The same for `Pro` and `pro `, and for `3` and `3.0`. It is blank if the value is missing."""
    if (name := " ".join(cell.casefold().split())) in _MISSING:
        return ""
    return repr(float(name)) if _PLAIN.fullmatch(name) and abs(float(name)) < 1e15 else name
