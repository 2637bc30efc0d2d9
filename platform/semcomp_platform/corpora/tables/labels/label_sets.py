"""The labels of cells that can hold several: lists, multi-hot vectors, mappings, and names joined by a mark."""

import heapq
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from semcomp.errors import UserError
from semcomp_platform.corpora.tables.labels import MISSING, NUMBER, tidy_label
from semcomp_platform.corpora.tables.labels.literals import is_literal, literal

SEPARATORS = ("|", ";", ",", "\n")
"""Those that are found with no setting."""

_MARKS = dict.fromkeys(["true", "yes", "y", "x"], 1.0) | dict.fromkeys(["false", "no", "n", "", *MISSING], 0.0)
_WITHIN_NAMES = (" and ", " ", "-", "_")
_SHORTEST = 3000
"""So many cells are searched for a separator."""
_INTERVAL = re.compile(r"\([^,]+,[^,]+\]|\[[^,]+,[^,]+\)")

Items = list[str] | dict[str, str]
"""A list, or each label with its mark."""


class LabelSets(NamedTuple):
    """Each cell's labels. They are `exclusive` if every cell is a vector or a mapping that marks exactly one."""

    labels: dict[str, list[str]]
    exclusive: bool


def mark(text: str) -> float | None:
    """1 for a label that applies and 0 for one that does not, or a score between them."""
    if NUMBER.fullmatch(text):
        return float(text) if 0 <= float(text) <= 1 else None
    return _MARKS.get(text.lower())


def are_literals(cells: Collection[str]) -> bool:
    """One is enough, for Label Studio writes a single choice as plain text. Ranges such as `(0, 10]` are classes."""
    return any(map(is_literal, cells)) and not any(map(_INTERVAL.fullmatch, cells))


def are_vectors(rows: Collection[Sequence[str]]) -> bool:
    """Whether lists have a value for each position, and are no lists of ids, which vary in length and do not repeat."""
    items = {item.lower() for row in rows for item in row}
    if not items or not all(NUMBER.fullmatch(item) or item in ("true", "false") for item in items):
        return False
    marks, repeats = all(mark(item) is not None for item in items), any(len(set(row)) < len(row) for row in rows)
    lengths = {len(row) for row in rows if row}
    return (marks and repeats) or (len(lengths) == 1 and lengths != {1} and (marks or repeats))


def _parts(cell: str, separator: str | None) -> list[str]:
    return [part for part in map(tidy_label, cell.split(separator) if separator else [cell]) if part]


def separator_of(cells: Collection[str], surely: bool) -> str | None:
    """Unless they `surely` hold several labels, their parts must recur and vary in number, or be 0s and 1s."""
    cells = {cell.lower() for cell in cells}
    for separator in (*SEPARATORS, " "):
        if any(separator in cell for cell in cells):
            rows = [_parts(cell, separator) for cell in cells]
            parts, vary = set().union(*rows), len(set(map(len, rows))) > 1
            if (parts <= {"0", "1"} and not vary) or (separator != " " and vary and len(parts) < len(cells)):
                return separator
    usual = next((separator for separator in SEPARATORS if any(separator in cell for cell in cells)), None)
    return likely_separator(cells) or usual if surely else None


def likely_separator(cells: Collection[str]) -> str | None:
    """A mark that joins names which also stand alone or first. The levels of a hierarchy do neither."""
    cells = heapq.nsmallest(_SHORTEST, {cell.lower() for cell in cells}, key=lambda cell: (len(cell), cell))
    symbols = sorted(set(re.findall(r"[^\w .'-]", "".join(cells))))
    for separator in (*symbols, *_WITHIN_NAMES):
        rows = [_parts(cell, separator) for cell in cells]
        if not (joined := [row for row in rows if len(set(row)) > 1]):
            continue
        alone = {row[0] for row in rows if len(row) == 1}
        whole = sum(alone.issuperset(row) for row in joined)
        if 2 * whole >= len(joined) and (whole > 1 or separator in symbols):
            return separator
        later, first = {part for row in joined for part in row[1:]}, {row[0] for row in rows if row}
        mixed = len(joined) > 1 and 2 * len(later & first) >= len(later) and len(later | first) <= len(cells)
        if separator in symbols and (mixed or (separator in "|;" and any(alone.intersection(row) for row in joined))):
            return separator
    return None


def _are_scalars(values: Iterable[Any]) -> bool:
    return not any(isinstance(value, list | dict) for value in values)


def _of_mapping(value: Mapping[str, Any]) -> Items | None:
    """spaCy's `cats`, Label Studio's `choices` and `taxonomy`, or one label by its `name` or `label`."""
    if value.get("start") is not None and value.get("end") is not None and mark(str(value["end"])) is None:
        return None
    if isinstance(paths := value.get("taxonomy"), list):
        sound = all(isinstance(path, list) and _are_scalars(path) for path in paths)
        return ["/".join(filter(None, path)) for path in paths] if sound else None
    for key in value if len(value) == 1 else ("value", "choices"):
        if isinstance(value.get(key), list | dict):
            return _items(value[key])
    for key in ("label", "name"):
        if isinstance(name := value.get(key), str) and mark(name) is None:
            return {name: str(value["score"])} if value.get("score") else [name]
    return {key: marked or "" for key, marked in value.items()} if _are_scalars(value.values()) else None


def _items(value: Any) -> Items | None:
    if isinstance(value, dict):
        return _of_mapping(value)
    if not isinstance(value, list):
        return None
    if _are_scalars(value):
        return [item or "" for item in value]
    if len(value) == 1:
        return _items(value[0])
    parts: list[Any] = [_of_mapping(item) if isinstance(item, dict) else None for item in value]
    if all(isinstance(part, list) for part in parts):
        return [label for part in parts for label in part]
    return {key: part[key] for part in parts for key in part} if all(isinstance(p, dict) for p in parts) else None


def _read(cell: str, separator: str | None, literals: bool, where: str) -> Items:
    if not literals or not (cell.startswith(("[", "{")) or is_literal(cell)):
        return _parts(cell, separator)
    if (items := _items(literal(cell))) is None or ("..." in items and len(items) > 1):
        raise UserError(
            f"{where} has {cell[:60]!r}, which is no whole list of labels, nor a mapping of labels to 1 and 0; "
            'write it as ["a", "b"] or {"a": 1, "b": 0}.'
        )
    return items


def _by_position(lists: Mapping[str, list[str]], where: str) -> dict[str, Items]:
    rows = [row for row in lists.values() if row]
    if odd := next((row for row in rows if len(row) != len(rows[0])), None):
        raise UserError(f"{where} has multi-hot vectors of {len(rows[0])} and of {len(odd)} values; make them alike.")
    return {cell: {str(place): item for place, item in enumerate(row)} for cell, row in lists.items()}


def _marked(cell: str, marks: Mapping[str, str], target: str, where: str) -> list[str]:
    scores = {}
    for label, text in marks.items():
        if (score := mark(text.strip())) is None:
            raise UserError(f"{where} has a row whose {label!r} mark holds {text[:40]!r}; mark labels with 1 and 0.")
        scores[label] = score
    if set(scores.values()) <= {0, 1} or target == "labels":
        return [label for label, score in scores.items() if score >= 0.5]
    if target == "class":
        return [max(scores, key=scores.__getitem__)]
    raise UserError(
        f"{where} has scores, such as {cell[:60]!r}; on the corpus targets, --set corpus.target=class takes the "
        "highest, and corpus.target=labels those from 0.5."
    )


def label_sets(cells: Collection[str], where: str, target: str = "auto", separator: str | None = None) -> LabelSets:
    """A vector's labels are its positions, from 0. The only key of a mapping gives two classes: it, and not it."""
    literals = are_literals(cells)
    items = {cell: _read(cell, separator, literals, where) for cell in cells}
    lists = {cell: row for cell, row in items.items() if isinstance(row, list)}
    if are_vectors([[item or "0" for item in row] for row in lists.values()]):
        items |= _by_position(lists, where)
    labels = {cell: row if isinstance(row, list) else _marked(cell, row, target, where) for cell, row in items.items()}
    marked = all(isinstance(row, dict) for row in items.values())
    if marked and len(keys := set().union(*items.values())) == 1 and target != "labels":
        labels = {cell: row or [f"not {min(keys)}"] for cell, row in labels.items()}
    labels = {cell: [label for label in map(tidy_label, row) if label] for cell, row in labels.items()}
    return LabelSets(labels, marked and all(len(row) == 1 for row in labels.values()))
