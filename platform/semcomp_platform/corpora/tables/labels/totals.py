"""The rows of totals that a spreadsheet puts among its data."""

import math
import re
from collections.abc import Iterable, Iterator

from semcomp_platform.corpora.corpus import Record
from semcomp_platform.corpora.tables.labels import NUMBER
from semcomp_platform.corpora.tables.labels.literals import literal
from semcomp_platform.data.tables.faults import log

Row = tuple[str | None, Record]

_WORDS = (
    "totals?|subtotals?|sum|summary|count|average|avg|mean|median|min|max|all|overall|totale?s?|totaal|totalt|summe|"
    "summa|suma|soma|somme|gesamt(?:summe|ergebnis)?|ergebnis|razem|toplam|итого?|всего|合計|合计|総計|总计|總計|합계"
)
_SUMMARY = re.compile(
    rf"\W*(?:(?:grand|sub)[ -])?(?:{_WORDS})(?: (?:rows|records|count|g[ée]n[ée]ral|\(.*\)))?[\W\d]*", re.IGNORECASE
)
_MENTION = re.compile(r"\b((sub)?totals?|count|sum|number of)\b", re.IGNORECASE)
_FIGURE = re.compile(r"[-+(]?[$€£¥]? ?\d[\d ,.]*[%)]?( \w+)?|=(SUM|COUNT|SUBTOTAL|AVERAGE)\w*\(.*")


def _has_figure(cell: str) -> bool:
    """In columns of 0s and 1s, which come as a mapping, a sum is any higher number."""
    if isinstance(marks := literal(cell), dict):
        return any(isinstance(one, str) and NUMBER.fullmatch(one) and float(one) > 1 for one in marks.values())
    return bool(_FIGURE.fullmatch(cell))


def _may_be_total(text: str, cell: str, count: int, highest: float) -> bool:
    """A row that only mentions a total, or has the `count` of the rows above, must far exceed their `highest` label."""
    if not 0 < len(text) < 60:
        return False
    if _SUMMARY.fullmatch(text):
        return not cell or _has_figure(cell)
    hinted = text == cell or (cell == str(count) and count >= 20) or (len(text.split()) < 5 and _MENTION.search(text))
    return bool(hinted and count > 1 and NUMBER.fullmatch(cell) and float(cell) > max(2 * highest, 1))


def without_totals(rows: Iterable[Row], file: object) -> Iterator[Row]:
    """A total is named as one, and has a figure that is no other row's label. It is last, or above them all.

    A row that may be one waits for the end of the file, which settles it.
    """
    labels, waiting, above, count, highest = set[str](), list[Row](), 0, 0, -math.inf
    for split, record in rows:
        text, cell = record["text"].strip(), record.get("label")
        if cell is not None and (not cell or cell not in labels) and _may_be_total(text, cell, count, highest):
            waiting.append((split, record))
            continue
        if cell is not None and text:
            if cell not in labels and NUMBER.fullmatch(cell):
                highest = max(highest, float(cell))
            labels.add(cell)
            above, count = len(waiting), count + 1
        yield split, record
    for place, (split, record) in enumerate(waiting):
        text, cell = record["text"].strip(), record["label"]
        within = not cell or (NUMBER.fullmatch(cell) and float(cell) <= highest)
        midway = place < above and (within or not (_SUMMARY.fullmatch(text) or _MENTION.search(text)))
        if not labels or (cell and cell in labels) or midway:
            yield split, record
        else:
            log.warning(f"In {file}, the row {text!r} is a summary of the others, and is left out.")
