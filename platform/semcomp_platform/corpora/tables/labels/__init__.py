"""What the cells of a column of labels mean: their usual spellings, and which stand for no label."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

MISSING = frozenset({"na", "n/a", "n.a.", "<na>", "nan", "null", "\\n", "#n/a", "#na"}).union(
    ("#value!", "#ref!", "#div/0!", "#name?", "#null!", "#num!")
)
"""How R, pandas, databases and spreadsheets write a cell with no value, in lower case."""
DOUBTFUL = frozenset({"none", "-", "?", "."})
"""Beside numbers they are missing, and beside words they may well be classes."""
WITHHELD_ROWS = 10
NUMBER = re.compile(r"[-+]?(\d{1,99}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?")

_INVISIBLE = re.compile("[\0\u200b\ufeff]")
_EXPONENT = re.compile(r"-?\d(\.\d+)?[eE]\+0\d")

Cells = Counter[tuple[str | None, str]]
"""The number of rows with each split and label."""


def tidy_label(label: str | None) -> str:
    return unicodedata.normalize("NFKC", " ".join(_INVISIBLE.sub("", label or "").split()))


def plain_label(label: str | None) -> str:
    """A whole number is spelt as one, though pandas wrote it as 2.0, or NumPy as 2.000e+00."""
    if _EXPONENT.fullmatch(label := tidy_label(label)) and float(label).is_integer():
        return str(int(float(label)))
    return re.sub(r"^(-?\d+)\.0+$", r"\1", label)


def usual_spellings(spellings: Counter[str]) -> dict[str, str]:
    """From each spelling to the commonest of its label. 2.0 is 2, except among codes such as 2.1.

    A stray full stop, comma or pair of quotes makes no new label.
    """
    codes = any(is_number(label) and not (4 * float(label)).is_integer() for label in spellings)
    plain, counts = {label: (tidy_label if codes else plain_label)(label) for label in spellings}, Counter[str]()
    known = {label.lower() for label in plain.values()} - {""}
    for label, count in spellings.items():
        if (bare := re.sub(r"""^(['"])(.*)\1$""", r"\2", plain[label]).rstrip(".,;")).lower() in known:
            plain[label] = bare
        counts[plain[label]] += count
    usual = {label.lower(): label for label, _ in reversed(counts.most_common())}
    return {label: usual[plain[label].lower()] for label in spellings}


def is_number(label: str) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d+)?", label))


def are_indices(labels: Collection[str], names: Collection[str]) -> bool:
    """Whether a model's `labels` are the numbers that a `ClassLabel` stores, and not its `names`."""
    return bool(names and labels) and all(map(is_number, labels)) and not set(labels) <= set(names)


def markers(labels: Collection[str]) -> set[str]:
    """Those of the labels that mark a missing one."""
    found = {label for label in labels if label.lower() in MISSING}
    doubtful = {label for label in labels if label.lower() in DOUBTFUL}
    others = set(labels) - found - doubtful
    return found | doubtful if len(others) > 1 and all(map(is_number, others)) else found


def withheld(cells: Cells) -> set[str | None]:
    """The splits in which -1 is no class, as in the Hub's test sets.

    That is all of them if no training row has it, or if it is the only label. Otherwise it is a class, except in a
    dev or test split that has nothing else.
    """
    by_split: dict[str | None, set[str]] = {}
    for split, label in cells:
        by_split.setdefault(split, set()).add(label)
    taught = by_split.get(None, set()) | by_split.get("train", set())
    if (taught and "-1" not in taught) or all(labels == {"-1"} for labels in by_split.values()):
        return set(by_split)
    return {split for split in ("dev", "test") if by_split.get(split) == {"-1"} and cells[split, "-1"] >= WITHHELD_ROWS}


def doubts(labels: Collection[str]) -> Iterator[str]:
    """A warning for each of the classes that may be none."""
    for label in sorted(labels):
        if label.lower() in DOUBTFUL:
            yield f'{label!r} is taken as a class; if it means no label, add --set "corpus.missing=[{label!r}]".'


def may_be_a_region(labels: Collection[str]) -> bool:
    """Whether NA stands among codes such as EU and APAC, where it is as likely North America or Namibia."""
    codes = set(labels) - markers(labels)
    short = any(len(code) == 2 or code in ("EMEA", "APAC", "LATAM") for code in codes)
    return "NA" in labels and short and all(re.fullmatch("[A-Z]{2,5}", code) for code in codes)


def counted(labels: Mapping[str, int], most: int = 100) -> str:
    listed = ", ".join(f"{label} ({count:,})" for label, count in list(labels.items())[:most])
    return listed + (f" and {len(labels) - most:,} more" if len(labels) > most else "")
