"""What a column of targets holds: a class, several labels or a number for each row."""

import ast
import json
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from statistics import median
from typing import Literal

from semcomp.errors import UserError
from semcomp_platform.corpora.tables.labels import plain_label

Kind = Literal["class", "labels", "number"]

SEPARATORS = ("|", ";", ",")
FEW_VALUES = 20
"""With no more, whole numbers are always taken for classes."""

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
_WITH_COMMA = re.compile(r"[-+]?\d+(,\d+)?")
_AMOUNT = re.compile(r"[-+\u2212(]?[$€£¥]? ?\d[\d ,.]*[$€£¥%]?[-)]?")
_INTEGERS = re.compile(r"\[[\d ]+\]")
_QUOTED = r"""'[^'\\]*'|"[^"\\]*\""""
_QUOTED_ITEMS = re.compile(rf"\[\s*(({_QUOTED})\s*)+\]")


def listed(cell: str) -> list[str] | None:
    """The items of a list as JSON, Python or NumPy writes it."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    if _QUOTED_ITEMS.fullmatch(cell):
        return [quoted[1:-1] for quoted in re.findall(_QUOTED, cell)]
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        items = ast.literal_eval(re.sub(r"(?<=\d) +(?=\d)", ",", cell) if _INTEGERS.fullmatch(cell) else cell)
        if all(isinstance(item, str | int | float) for item in items):
            return list(map(str, items))
    return None


def as_cell(items: Collection[object]) -> str:
    return json.dumps([str(item) for item in items if item is not None], ensure_ascii=False)


def parts_of(cell: str, separator: str | None) -> list[str]:
    items = listed(cell)
    if items is None:
        items = cell.split(separator) if separator else [cell]
    return [label for label in map(plain_label, items) if label]


def separator_of(cells: Collection[str], surely: bool) -> str | None:
    """Unless they `surely` hold several labels, their parts must recur, and vary in number."""
    if all(listed(cell) is not None for cell in cells):
        return None
    for separator in SEPARATORS:
        split = [parts_of(cell.lower(), separator) for cell in cells]
        recur = len(set().union(*split)) < len({cell.lower() for cell in cells}) and len(set(map(len, split))) > 1
        if any(separator in cell for cell in cells) and (surely or recur):
            return separator
    return None


def _are_many(cells: Counter[str]) -> bool:
    return len(cells) > FEW_VALUES and median(cells.values()) < 3


def kind_of(cells: Counter[str], where: str) -> Kind:
    """`cells` leaves out those that stand for no target."""
    if not cells:
        return "class"
    if all(map(_NUMBER.fullmatch, cells)):
        return "number" if _are_many(cells) or not all(float(cell).is_integer() for cell in cells) else "class"
    if all(map(_WITH_COMMA.fullmatch, cells)):
        raise UserError(
            f"{where} has cells such as {next(cell for cell in cells if ',' in cell)!r}, which may be numbers or "
            "lists; say which with --set corpus.target=number or corpus.target=labels."
        )
    if all(listed(cell) is not None for cell in cells) or separator_of(cells, False):
        return "labels"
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
    if stranger := next((cell for cell in cells if not _NUMBER.fullmatch(plain[cell])), None):
        raise UserError(
            f"{where} holds numbers, and {stranger[:40]!r}; write that as a plain number such as -1250.5, list it in "
            "corpus.missing, or --set corpus.target=class."
        )
    return {cell: float(plain[cell]) for cell in cells}
