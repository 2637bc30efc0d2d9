"""A column of categories, numbers or dates, as the sparse columns of a linear model."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from semcomp.features.cells import category_in, date_in, has_day_first, number_in
from semcomp.features.ngrams import Keys, hashed, look_up
from semcomp.text.rare_words import ENOUGH_ROWS, is_digit_group

Kind = Literal["categories", "numbers", "dates", "day-first dates"]

MOST_VALUES, MOSTLY = 10_000, 0.8
"""A column holds numbers or dates if that share of its cells are such, missing ones aside."""
SEGMENTS = (1, 2, 4, 8, 16, 32)
"""A quantity's rank is given to a linear spline of each of so many segments, so near values share most weights."""
BINS = (4, 16)
_SPLINES, _CALENDAR = sum(SEGMENTS) + len(SEGMENTS), 7 + 12 + 24
_OTHER, _LEAST_SHARE = " other", 0.01
"""No category starts with a space."""


@lru_cache(1 << 16)
def _quantity(cell: str, kind: Kind) -> tuple[float, Sequence[int]]:
    """The cell's number or NaN, and for a date the columns of its weekday, month and hour."""
    if kind in ("categories", "numbers"):
        return number_in(cell) if kind == "numbers" else math.nan, ()
    if not (date := date_in(cell, kind == "day-first dates")):
        return math.nan, ()
    return date.timestamp(), (date.weekday(), 6 + date.month, 19 + date.hour)


def _kind_of(cells: Sequence[str]) -> Kind:
    sample = cells[:: len(cells) // 1000 + 1]
    kinds: list[Kind] = ["numbers", "day-first dates" if any(map(has_day_first, set(cells))) else "dates"]
    shares = ((kind, sum(not math.isnan(_quantity(cell, kind)[0]) for cell in sample)) for kind in kinds)
    return next((kind for kind, count in shares if count and count >= MOSTLY * len(sample)), "categories")


def _knots(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Quantiles, each rounded to a tenth or less of its distance from the next, so that none spells out a row's id."""
    knots = np.unique(np.quantile(values, np.linspace(0, 1, SEGMENTS[-1] + 1), method="nearest"))
    if len(knots) < 2:
        return np.zeros(1)
    gaps = np.diff(knots, prepend=-np.inf, append=np.inf)
    steps = 10 ** np.floor(np.log10(np.minimum(gaps[:-1], gaps[1:])) - 1)
    return np.unique(np.round(knots / steps) * steps)


class Encoded(NamedTuple):
    """entries: the rows, columns and values of a matrix of that `shape`, which has a row for each distinct cell
    places:  [rows] each row's cell among those
    levels:  [rows, len(BINS)] each row's category or its bins, for interactions; -1 if that is unknown
    """

    entries: tuple[Keys, Keys, NDArray[np.float32]]
    shape: tuple[int, int]
    places: Keys
    levels: Keys

    @property
    def matrix(self) -> Any:
        """[rows, width] for training, which alone needs SciPy."""
        from scipy.sparse import csr_array

        rows, columns, values = self.entries
        return csr_array((values, (rows, columns)), self.shape)[self.places]


class Feature(NamedTuple):
    """values: the sorted hashes of the values that have a column each: a blank, a recurring one, and all the others
    knots:  of numbers or dates, which count by their rank, so skew and outliers do no harm
    mean:   the training rows' mean, which stands in for a cell of which those say nothing
    pure:   whether every cell in training was missing or of this kind
    """

    kind: Kind
    pure: bool
    values: Keys
    knots: NDArray[np.float64]
    mean: NDArray[np.float32]

    @classmethod
    def fit(cls, cells: Sequence[str]) -> Self:
        kind = _kind_of([cell for cell in cells if category_in(cell)])
        quantities = np.array([_quantity(cell, kind)[0] for cell in cells])
        names = Counter(category_in(cell) for cell, value in zip(cells, quantities, strict=True) if math.isnan(value))
        pure = kind != "categories" and names.keys() <= {""}
        kept = [name for name, rows in names.most_common(MOST_VALUES) if rows >= _least_rows(name)]
        kept += [_OTHER] if names.keys() - {"", *kept} else []
        if kind == "numbers":
            # They may be codes, whose order means nothing.
            codes = Counter(map(_code, quantities[~np.isnan(quantities)].tolist())).most_common(MOST_VALUES)
            kept += [code for code, rows in codes if rows >= ENOUGH_ROWS]
        knots = np.zeros(0) if kind == "categories" else _knots(quantities[~np.isnan(quantities)])
        feature = cls(kind, pure, np.unique(hashed(kept)), knots, np.zeros(0, np.float32))
        mean = feature(cells).matrix.mean(axis=0).astype(np.float32)
        return feature._replace(mean=np.where(mean >= _LEAST_SHARE, mean, 0))

    @property
    def width(self) -> int:
        return len(self.values) + (_SPLINES if len(self.knots) else 0) + (_CALENDAR if "dates" in self.kind else 0)

    def fault(self, cell: str | None) -> bool:
        """Whether the cell is no number, or no date, where all were."""
        return bool(self.pure and cell and category_in(cell) and math.isnan(_quantity(cell, self.kind)[0]))

    def __call__(self, cells: Sequence[str | None]) -> Encoded:
        places: dict[str | None, int] = {}
        rows = np.array([places.setdefault(cell, len(places)) for cell in cells], np.intp)
        entries, levels = self._encoded(list(places))
        return Encoded(entries, (len(places), self.width), rows, levels[rows])

    def _encoded(self, cells: Sequence[str | None]) -> tuple[tuple[Keys, Keys, NDArray[np.float32]], Keys]:
        read = [_quantity(cell or "", self.kind) for cell in cells]
        quantities = np.array([value for value, _ in read])
        names = [category_in(c or "") if math.isnan(v) else _code(v) for c, (v, _) in zip(cells, read, strict=True)]
        found, ranked = look_up(self.values, hashed(names)), np.flatnonzero(~np.isnan(quantities))
        found[(found < 0) & np.isnan(quantities) & np.array(list(map(bool, names)), bool)] = look_up(
            self.values, hashed([_OTHER])
        )
        found[[cell is None for cell in cells]] = -1
        named, levels = np.flatnonzero(found >= 0), np.repeat(found[:, None], len(BINS), axis=1)
        entries: list[Any] = [(named, found[named], np.where(np.isnan(quantities[named]), 1, 0.5))]
        if len(ranked):
            ranks, first = (
                np.interp(quantities[ranked], self.knots, np.linspace(0, 1, len(self.knots))),
                len(self.values),
            )
            levels[ranked] = first + np.minimum(ranks[:, None] * BINS, np.subtract(BINS, 1)).astype(np.int64)
            for segments in SEGMENTS:
                below = np.minimum(ranks * segments, segments - 1).astype(np.int64)
                share = ranks * segments - below
                entries += [(ranked, first + below, (1 - share) / 2), (ranked, first + below + 1, share / 2)]
                first += segments + 1
            for columns in np.array([read[row][1] for row in ranked]).T:
                entries.append((ranked, first + columns, np.full(len(ranked), 0.25)))
        unknown, usual = np.flatnonzero(levels[:, 0] < 0), np.flatnonzero(self.mean)
        entries.append(
            (unknown.repeat(len(usual)), np.tile(usual, len(unknown)), np.tile(self.mean[usual], len(unknown)))
        )
        rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
        return (rows, columns, values.astype(np.float32)), levels


def _code(number: float) -> str:
    """The same whether a fraction was stored in 32 bits or in 64."""
    return repr(number) if number.is_integer() else f"{number:.6g}"


def _least_rows(name: str) -> int:
    """A value is kept by its hash alone, and like a rare word not at all if it may be a part of a card's number."""
    return ENOUGH_ROWS if is_digit_group(name) else 2
