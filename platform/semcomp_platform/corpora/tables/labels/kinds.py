"""What a column of plain cells holds: a class, several labels or a number for each row."""

import math
import re
from collections import Counter
from collections.abc import Collection
from statistics import median
from typing import Literal

from semcomp.errors import UserError
from semcomp_platform.corpora.tables.labels import NUMBER
from semcomp_platform.corpora.tables.labels.label_sets import likely_separator, separator_of

Kind = Literal["class", "labels", "number"]

FEW_VALUES = 20
"""With no more, whole numbers are always taken for classes."""
FEW_CODES = 100
"""With more, decimals that a number would also be spelt as are taken for numbers."""
RECURRING = 3
"""A class has about so many rows, or more."""

_WITH_COMMA = re.compile(r"[-+]?\d+(,\d+)?")
_AMOUNT = re.compile(r"[-+\u2212(]?[$€£¥]? ?\d[\d ,.]*[$€£¥%]?[-)]?")
_DOTTED = re.compile(r"\d+(\.\d+)*")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(\.\d{3})+")


def _are_many(cells: Counter[str]) -> bool:
    return len(cells) > FEW_VALUES and median(cells.values()) < RECURRING


def _has_long_tail(counts: list[int]) -> bool:
    """Whether the commonest fifth of the values have half of the rows. `counts` has the highest first."""
    return 2 * sum(counts[: len(counts) // 5]) >= sum(counts)


def _kind_of_integers(cells: Counter[str]) -> Kind | None:
    """Ids count from 0, 1 or a round number, and recur. Quantities seldom recur, and never have a few favourites."""
    counts = Counter[int]()
    for cell, count in cells.items():
        counts[int(float(cell))] += count
    if len(counts) <= FEW_VALUES:
        return "class"
    span, from_start = max(counts) - min(counts) + 1, min(counts) % 100 in (0, 1)
    dense, ranked = len(counts) >= 0.7 * span, sorted(counts.values(), reverse=True)
    if median(ranked) >= RECURRING:
        return None if dense and not from_start else "class"
    every_id = from_start and len(counts) == span and ranked[0] > 1
    return None if every_id or (_has_long_tail(ranked) and (dense or ranked[1] > RECURRING)) else "number"


def _is_a_scale(hundredths: set[int]) -> bool:
    """Shares, halves and quarters, or steps that are mostly filled and do not start again from 1 after each dot."""
    if max(hundredths) <= 100 or (step := math.gcd(100, *hundredths)) % 25 == 0:
        return True
    fractions = {value % 100 for value in hundredths}
    filled = sum(value - step in hundredths or value + step in hundredths for value in hundredths)
    return 2 * filled > len(hundredths) and max(fractions) >= 70 and (0 in fractions or min(fractions) > step)


def _kind_of_decimals(cells: Counter[str]) -> Kind | None:
    """A program writes a number with a fixed count of decimals or with the fewest, so 1.10 beside 2.3 is a code."""
    if not all(map(_DOTTED.fullmatch, cells)):
        return "number"
    decimals = {cell.partition(".")[2] for cell in cells}
    padded = len({len(digits) for digits in decimals if digits}) > 1 and any(re.search(r"\d0$", d) for d in decimals)
    merged = len({float(cell) for cell in cells if "." in cell}) < sum("." in cell for cell in cells)
    recur = cells.total() >= RECURRING * len(cells)
    if merged and not recur:
        return None
    if not recur or (not padded and (len(cells) > FEW_CODES or max(map(len, decimals)) > 2)):
        return "number"
    if padded:
        return "class" if merged and len(cells) <= FEW_VALUES else None
    return "number" if _is_a_scale({round(100 * float(cell)) for cell in cells}) else None


def _kind_of_numbers(cells: Counter[str], where: str) -> Kind:
    if any(re.match(r"0\d", cell) for cell in cells):
        return "class"
    whole = all(float(cell).is_integer() for cell in cells)
    if kind := _kind_of_integers(cells) if whole else _kind_of_decimals(cells):
        return kind
    raise UserError(
        f"{where} has {len(cells):,} values such as {', '.join(cell for cell, _ in cells.most_common(3))}, which may "
        "be the codes of classes or quantities; say which with --set corpus.target=class or corpus.target=number."
    )


def first_kind_of(cells: Counter[str]) -> Kind | None:
    """What version 0 of a table takes cells for that `kind_of` may read otherwise, or refuse."""
    if all(map(NUMBER.fullmatch, cells)):
        return "number" if _are_many(cells) or not all(float(cell).is_integer() for cell in cells) else "class"
    return "class" if not separator_of(cells, False) and likely_separator(cells) else None


def kind_of(cells: Counter[str], where: str) -> Kind:
    """`cells` leaves out those that stand for no target. A column that reads in two ways is refused."""
    if not cells:
        return "class"
    if all(map(NUMBER.fullmatch, cells)):
        return _kind_of_numbers(cells, where)
    if all(map(_WITH_COMMA.fullmatch, cells)):
        raise UserError(
            f"{where} has cells such as {next(cell for cell in cells if ',' in cell)!r}, which may be numbers or "
            "lists; say which with --set corpus.target=number or corpus.target=labels."
        )
    if separator_of(cells, False):
        return "labels"
    if separator := likely_separator(cells):
        example = next(cell for cell in cells if separator in cell.lower())
        value = repr(separator) if separator != separator.strip() else separator
        raise UserError(
            f"{where} has cells such as {example[:60]!r}, which look like labels joined by {separator!r}; if they "
            f'are, --set "corpus.separator={value}", and if each is one class, --set corpus.target=class.'
        )
    if any(cell.count(".") > 1 and _DOTTED.fullmatch(cell) and not _THOUSANDS.fullmatch(cell) for cell in cells):
        return "class"
    # Numbers with a stray cell, or in a display format, must be refused as numbers and not learned as classes.
    amounts = Counter({cell: count for cell, count in cells.items() if _AMOUNT.fullmatch(cell)})
    if 2 * len(amounts) > len(cells) and (_are_many(amounts) or any(re.search(r"\d[.,]\d", one) for one in amounts)):
        return "number"
    return "class"


def numbers_of(cells: Collection[str], where: str) -> dict[str, float]:
    """A comma is the decimal mark, unless all that have one could be counting thousands."""
    commas = [cell for cell in cells if "," in cell]
    if commas and all(re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", cell) for cell in commas):
        raise UserError(f"In {where}, the comma of {commas[0]!r} may mark thousands or decimals; write it without.")
    plain = {cell: cell.replace(",", ".").replace("\u2212", "-") for cell in cells}
    if stranger := next((cell for cell in cells if not NUMBER.fullmatch(plain[cell])), None):
        raise UserError(
            f"{where} holds numbers, and {stranger[:40]!r}; write that as a plain number such as -1250.5, list it in "
            "corpus.missing, or --set corpus.target=class."
        )
    return {cell: float(plain[cell]) for cell in cells}
