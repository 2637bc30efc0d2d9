"""The rows of totals that a spreadsheet puts among its data."""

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
_GROUP_TOTAL = re.compile(r"(?:\S+ ){1,3}(?:Total|Count|Average)|Total (?:\w+[^s]s|for .*)")
_FIGURE = re.compile(r"[-+(]?[$€£¥]? ?\d[\d ,.]*[%)]?( \w+)?|=(SUM|COUNT|SUBTOTAL|AVERAGE)\w*\(.*")


def _has_figure(cell: str) -> bool:
    """In columns of 0s and 1s, which come as a mapping, a sum is any higher number."""
    if isinstance(marks := literal(cell), dict):
        return any(isinstance(one, str) and NUMBER.fullmatch(one) and float(one) > 1 for one in marks.values())
    return bool(_FIGURE.fullmatch(cell))


def _may_be_total(text: str, cell: str) -> bool:
    named = len(text) < 60 and (_SUMMARY.fullmatch(text) or _GROUP_TOTAL.fullmatch(text) or text == cell)
    return bool(named and text and (_has_figure(cell) or (not cell and _SUMMARY.fullmatch(text))))


def without_totals(rows: Iterable[Row], file: object) -> Iterator[Row]:
    """A total is named as one, and has a figure that is no other row's label. It is last, or above them all.

    A row that may be one waits for the end of the file, which settles it.
    """
    labels, waiting, above = set[str](), list[Row](), 0
    for split, record in rows:
        cell = record.get("label")
        if cell is not None and (not cell or cell not in labels) and _may_be_total(record["text"].strip(), cell):
            waiting.append((split, record))
            continue
        if cell is not None and record["text"].strip():
            labels.add(cell)
            above = len(waiting)
        yield split, record
    numbers = [float(label) for label in labels if waiting and NUMBER.fullmatch(label)]
    for place, (split, record) in enumerate(waiting):
        cell = record["label"]
        within = not cell or (numbers and NUMBER.fullmatch(cell) and float(cell) <= max(numbers))
        if not labels or (cell and cell in labels) or (within and place < above):
            yield split, record
        else:
            log.warning(f"In {file}, the row {record['text'].strip()!r} is a summary of the others, and is left out.")
