"""From the cells of a table's column of labels to its classes."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence, Set
from typing import ClassVar

from semcomp.errors import UserError
from semcomp_platform.corpora.corpus import Corpus, Record
from semcomp_platform.corpora.tables.labels import (
    Cells,
    counted,
    doubts,
    markers,
    may_be_a_region,
    plain_label,
    tidy_label,
    usual_spellings,
    withheld,
)
from semcomp_platform.corpora.tables.labels.label_sets import are_literals, are_vectors, label_sets
from semcomp_platform.corpora.tables.labels.literals import as_cell, literal
from semcomp_platform.data.tables.faults import log

MAX_LABELS = 1000

Key = tuple[str | None, str]
"""A split, and a cell as it was read."""


def counts_of(cells: Cells, keys: Collection[Key]) -> Counter[str]:
    """The rows of each cell among `keys` that is not blank, in all splits."""
    counts = Counter[str]()
    for key, count in cells.items():
        if key[1] and key in keys:
            counts[key[1]] += count
    return counts


class LabelledCorpus(Corpus):
    """What a cell means depends on the whole column, so it is read as text, counted, and only then judged."""

    without_label: ClassVar[str] = "dropped"
    table_version: int

    def label_cells(self, values: Sequence[str | None], declared: Sequence[str] | None, file: object) -> list[str]:
        """A `ClassLabel` stores the index of each name that it has `declared`, and -1 for none."""
        # A line break may part a cell's labels.
        tidy = {value: "\n".join(filter(None, map(tidy_label, (value or "").splitlines()))) for value in set(values)}
        if names := declared or self.class_names:
            named = self._named(set(tidy.values()), names, file if declared else None)
            tidy = {value: named[cell] for value, cell in tidy.items()}
        return [tidy[value] for value in values]

    def _named(self, cells: Set[str], names: Sequence[str], declaring: object) -> dict[str, str]:
        meant = {str(index): str(index) if self.by_index else name for index, name in enumerate(names)} | {"-1": ""}

        def name_of(index: str) -> str:
            if declaring and index and plain_label(index) not in meant and index not in names:
                raise UserError(f"{declaring} has the label {index}, and names only {len(names)} classes; mend it.")
            return meant.get(plain_label(index), index)

        lists = {
            cell: [item for item in items if isinstance(item, str)]
            for cell in cells
            if cell not in names and isinstance(items := literal(cell), list)
        }
        widths = {len(row) for row in lists.values() if row}
        if not are_vectors(lists.values()) or (widths == {2} and len(names) != 2):
            named = {cell: as_cell(list(map(name_of, row))) for cell, row in lists.items()}
        elif widths == {len(names)}:
            named = {cell: as_cell({meant[str(i)]: one for i, one in enumerate(row)}) for cell, row in lists.items()}
        else:
            named = {cell: cell for cell in lists}
        return named | {cell: name_of(cell) for cell in sorted(cells - named.keys())}

    @property
    def declared(self) -> set[str]:
        """The labels that the source names, which are never missing and keep their spelling."""
        return set() if self.by_index else set(self.class_names)

    def missing(self, labels: set[str]) -> set[str]:
        """Those that stand for no label in every split."""
        return markers(labels)

    def withheld(self, cells: Cells) -> set[str | None]:
        return withheld(cells)

    def target(self, record: Record) -> str:
        """What `meanings` judges a row by."""
        return record.get("label", "")

    def unlabelled(self, cells: Cells) -> set[Key]:
        """The cells that are blank, or stand for no label."""
        plain = {key: plain_label(key[1]) for key in cells}
        if (chosen := getattr(self.config, "missing", None)) is not None:
            missing = {"", *(plain_label(label).lower() for label in chosen)}
            return {key for key in cells if plain[key].lower() in missing}
        if self.table_version and may_be_a_region(set(plain.values()) - {"", *self.declared}):
            raise UserError(
                "Among labels that are codes, NA may be one of them or a missing label; if it is one, --set "
                '"corpus.missing=[]", and if not, --set corpus.missing=NA.'
            )
        missing, others = {"", *self.missing(set(plain.values()) - {""}) - self.declared}, Cells()
        for key, label in plain.items():
            if label not in missing:
                others[key[0], label] += cells[key]
        splits = set() if "-1" in self.declared else self.withheld(others)
        return {key for key, label in plain.items() if label in missing or (label == "-1" and key[0] in splits)}

    def report_missing(self, counts: Mapping[str, int], source: object) -> None:
        if counts:
            chosen = getattr(self.config, "missing", None)
            remedy = "; if one is a class, list only the others with --set corpus.missing=[...]" * (chosen is None)
            fate = f"these are taken as missing, and their rows {self.without_label}"
            log.warning(f"In {source}, {fate}: {counted(counts)}{remedy}.")

    def classes_in(self, literals: Collection[str], source: object) -> dict[str, str]:
        """The class of each list, vector or mapping."""
        where = f"The column {self.config.label!r} of {source}"
        labels = label_sets(literals, where).labels
        if several := next((cell for cell, row in labels.items() if len(set(row)) > 1), None):
            raise UserError(
                f"{where} has several labels in a row, as in {several[:60]!r}, and this corpus takes one; run "
                "table/classify, or --set corpus=targets."
            )
        return {cell: next(iter(row), "") for cell, row in labels.items()}

    def meanings(self, cells: Cells, source: object) -> dict[Key, str]:
        """For each split and cell, the class that it is taken for, which is empty if it is missing."""
        lost, declared = self.unlabelled(cells), self.declared
        present, spellings = counts_of(cells, cells.keys() - lost), Counter[str]()
        classes = self.classes_in(present, source) if are_literals(present.keys() - declared) else {}
        for cell, count in present.items():
            spellings[classes.setdefault(cell, cell)] += count
        usual = usual_spellings(spellings) | {name: name for name in declared}
        meant = {key: "" if key in lost else usual[classes[key[1]]] for key in cells}
        self.report_missing(counts_of(cells, lost), source)
        for doubt in doubts(set(meant.values()) - declared) if getattr(self.config, "missing", None) is None else ():
            log.warning(doubt)
        return meant

    def require_few(self, labels: Collection[str], source: object) -> None:
        if len(labels) > MAX_LABELS:
            raise UserError(
                f"The column {self.config.label!r} of {source} has over {MAX_LABELS:,} different values; "
                "name the column of labels with --set corpus.label=NAME."
            )
