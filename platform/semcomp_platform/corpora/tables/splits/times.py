"""A column of times, as people write them."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np
from dateutil.parser import parse
from numpy.typing import NDArray

from semcomp.errors import UserError
from semcomp_platform.corpora.tables.labels import MISSING, is_number

UNKNOWN = math.inf
_YEAR_LAST = re.compile(r"(\d\d?)[/.-](\d\d?)[/.-](\d\d|\d{4})(?!\d)(.*)", re.DOTALL)
_REMEDY = "write the times as 2026-01-31 or 2026-01-31T09:30, or as numbers"


def _seconds(written: str) -> float:
    """NaN for what is no date. One without a year is none, which two defaults for the year bring out."""
    with suppress(ValueError, OverflowError):
        moment = parse(written, default=datetime(2000, 1, 1))
        if moment.year != 2000 or parse(written, default=datetime(2004, 1, 1)).year == 2000:
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return math.nan


@lru_cache(4096)
def readings(cell: str, where: str) -> tuple[float, float]:
    """The time with the month before the day, and with the day before the month. Either may be NaN."""
    if not (cell := cell.strip()) or cell.lower() in MISSING | {"nat"}:
        return UNKNOWN, UNKNOWN
    if date := _YEAR_LAST.fullmatch(cell):
        one, other, year, rest = date.groups()
        year = year if len(year) == 4 else str(datetime.strptime(year, "%y").year)
        first, second = (
            _seconds(f"{year}-{m}-{d}{rest}") if int(m) < 13 else math.nan for m, d in [(one, other), (other, one)]
        )
    else:
        first = second = float(cell) if is_number(cell) else _seconds(cell)
    if math.isnan(first) and math.isnan(second):
        raise UserError(f"{where} holds {cell[:40]!r}, which is no time; {_REMEDY}.")
    return first, second


def one_reading(month_first: NDArray[np.float64], day_first: NDArray[np.float64], where: str) -> NDArray[np.float64]:
    """The one that fits every cell. If both do, they must give one order."""
    fitting = [times for times in (month_first, day_first) if not np.isnan(times).any()]
    if not fitting or (fitting[0].argsort(kind="stable") != fitting[-1].argsort(kind="stable")).any():
        raise UserError(f"{where} does not show whether the day or the month comes first; {_REMEDY}.")
    return fitting[0]
