"""A user's own table, whose rows have a class, several labels, a number, or nothing yet."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

import pyarrow as pa
from pydantic import Field

from semcomp.errors import UserError
from semcomp_platform.corpora.corpus import LABELLED_TEXT, SCORE, Dropped, FileSplits, Record
from semcomp_platform.corpora.tables.labels import DOUBTFUL, MISSING, Cells, is_number, plain_label, usual_spellings
from semcomp_platform.corpora.tables.labels.kinds import Kind, first_kind_of, kind_of, numbers_of
from semcomp_platform.corpora.tables.labels.label_sets import are_literals, label_sets, likely_separator, separator_of
from semcomp_platform.corpora.tables.labels.labelled import MAX_LABELS, Key, counts_of
from semcomp_platform.corpora.tables.labels.literals import as_cell, is_literal, literal
from semcomp_platform.corpora.tables.labels.totals import without_totals
from semcomp_platform.corpora.tables.splitting import CellTargets, labels_in
from semcomp_platform.corpora.tables.table import ColumnsConfig, Table, with_splits
from semcomp_platform.data.splits import UNLABELLED
from semcomp_platform.data.tables import strings
from semcomp_platform.data.tables.columns import Nested
from semcomp_platform.data.tables.faults import log
from semcomp_platform.data.tables.layout import TableFile, find_tables
from semcomp_platform.data.tables.parquet import stored_class_names
from semcomp_platform.data.tables.reading import read_file

_NO_TARGET = dict.fromkeys(["label", "labels", "score"])


class TargetsConfig(ColumnsConfig):
    label: str | list[str] = Field("label", min_length=1, description="A column, or one of 0s and 1s for each label.")
    target: Literal["auto", "class", "labels", "number"] = "auto"
    separator: str | None = Field(None, min_length=1, description="Between a cell's labels. By default | ; or a comma.")
    unlabelled: bool = Field(True, description="Keep the training rows that have no target, for a teacher.")
    blank: Literal["auto", "none", "unlabelled"] = Field(
        "auto", description="What a blank cell among several labels means. By default none, unless there is a teacher."
    )


class Targets(Table):
    """Split as `table` is, except that every label keeps a training row."""

    Config = TargetsConfig
    schema = pa.schema([*LABELLED_TEXT, ("labels", pa.list_(pa.string())), SCORE])
    settings: ClassVar = {"text": "text"}
    later_settings: ClassVar = {**Table.later_settings, "blank": "auto"}
    without_label, spares_each_label = "left unlabelled", True

    def fingerprinted(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The first rules read a blank cell in one way."""
        return super().fingerprinted(settings if self.table_version else {**settings, "blank": "auto"})

    def _tables(self, source: Path) -> list[TableFile]:
        layout = find_tables(source)
        return [*with_splits(layout), *(layout.unlabelled if self.config.unlabelled else ())]

    def files(self, source: Path) -> list[Path]:
        return [*{*super().files(source), *(table.path for table in find_tables(source).unlabelled)}]

    def reading(self, source: Path) -> FileSplits:
        layout = find_tables(source)
        (layout.with_unlabelled() if self.config.unlabelled else layout).announce()
        return {layout.name(table): table.split for table in self._tables(source)}

    def _cells(self, chunk: pa.Table, file: Path) -> Sequence[str | None]:
        """Columns of 0s and 1s come as a mapping, of those that are not blank."""
        if not isinstance(names := self.config.label, list):
            return self.column(chunk, "label", names, file)
        rows = zip(*(map(plain_label, strings(chunk, name, file)) for name in names), strict=True)
        marks = ({n: c for n, c in zip(names, row, strict=True) if c and c.lower() not in MISSING} for row in rows)
        return [as_cell(row) if row else "" for row in marks]

    def _rows_of(self, table: TableFile, labels: Sequence[str]) -> Iterator[tuple[str | None, Record]]:
        config, bare = self.config, table.split == UNLABELLED
        columns, wanted = self.named(), self.wanted_inputs([(name, "label") for name in dict.fromkeys(labels)])
        if not bare:
            wanted |= dict.fromkeys(labels, Nested("--set corpus.label=NAME"))
            wanted |= {} if config.split in (None, "split") else {config.split: "--set corpus.split=NAME"}
            wanted |= {name: f"--set corpus.{key}=NAME" for key, name in self.named().items()}
        for chunk in read_file(table, wanted, config.encoding):
            splits = [UNLABELLED] * len(chunk) if bare else self._splits(chunk, table.split, table.path)
            cells = self.inputs(chunk, table.path)
            cells |= {key: self.column(chunk, key, name, table.path) for key, name in columns.items()}
            cells["label"] = [""] * len(chunk) if bare else self._cells(chunk, table.path)
            for split, *row in zip(splits, *cells.values(), strict=True):
                yield split, {key: cell or "" for key, cell in zip(cells, row, strict=True)}

    def rows(self, source: Path) -> Iterator[tuple[str | None, Record]]:
        config, tables = self.config, self._tables(source)
        names = config.label if isinstance(config.label, list) else [config.label]
        if not isinstance(config.label, list):
            declared = (name for table in tables for name in stored_class_names(table.path, config.label))
            self.class_names = list(dict.fromkeys(declared))
        for table in tables:
            yield from without_totals(self._rows_of(table, names), table.path)

    def _where(self, source: object) -> str:
        return f"The column {self.config.label!r} of {source}"

    def missing(self, labels: set[str]) -> set[str]:
        """Beside lists, `None` is how Python writes a cell that has none."""
        doubtful = {label for label in labels if label.lower() in DOUBTFUL}
        return super().missing(labels) | (doubtful if doubtful and are_literals(labels - self.declared) else set())

    def classes_in(self, literals: Collection[str], source: object) -> dict[str, str]:
        """Under `corpus.target=class`, each set of labels is a class."""
        labels = label_sets(literals, self._where(source), self.config.target).labels
        return {cell: "|".join(sorted(set(row))) for cell, row in labels.items()}

    def _kind(self, present: Counter[str], where: str) -> Kind:
        if self.config.target != "auto":
            return self.config.target
        if self.config.separator:
            return "labels"
        if are_literals(present.keys() - self.declared):
            return "class" if label_sets(present, where).exclusive and isinstance(self.config.label, str) else "labels"
        if self.class_names:
            return "class"
        return (None if self.table_version else first_kind_of(present)) or kind_of(present, where)

    def _separator(self, cells: Collection[str]) -> str | None:
        """Where several labels are written as a list, a plain cell is one label, whatever marks it has."""
        if self.config.separator or not are_literals(cells):
            return self.config.separator or separator_of(cells, True)
        plain = [cell for cell in cells if literal(cell) is None]
        if any(literal(cell) for cell in cells if is_literal(cell)):
            return likely_separator(plain) and separator_of(plain, False)
        return separator_of(plain, True)

    def _several(self, cells: Cells, lost: set[Key], source: Path) -> CellTargets:
        """A blank cell means that no label applies, except in a split where no row has any."""
        config, where = self.config, self._where(source)
        if config.missing is None and self.table_version:
            lost = lost | {key for key in cells if key[1].lower() in DOUBTFUL}
        labelled, present = cells.keys() - lost, counts_of(cells, cells.keys() - lost)
        separator = self._separator(present)
        blank = "none" if self.table_version and config.blank != "unlabelled" else "unlabelled"
        self.settled = {"target": "labels", "unlabelled": False, "separator": separator, "blank": blank}
        parts, spellings = label_sets(present, where, "labels", separator).labels, Counter[str]()
        for cell, count in present.items():
            spellings.update(dict.fromkeys(parts[cell], count))
        usual, splits = usual_spellings(spellings), {split for split, _ in labelled} if blank == "none" else set()
        empty = {(split, cell) for split, cell in lost if split in splits and (not cell or config.missing is None)}
        log.info(f"{where} is taken as several labels a row; for one, --set corpus.target=class.")
        if count := sum(cells[key] for key in empty):
            log.info(f"No label applies to its {count:,} blank rows; to leave them out, --set corpus.blank=unlabelled.")
        self.report_missing(counts_of(cells, lost - empty), source)
        targets: dict[Key, Record] = {key: {"labels": []} for key in empty}
        return targets | {key: {"labels": sorted({usual[part] for part in parts[key[1]]})} for key in labelled}

    def _targets(self, cells: Cells, source: Path) -> CellTargets:
        where, lost = self._where(source), self.unlabelled(cells)
        kind = self._kind(present := counts_of(cells, cells.keys() - lost), where)
        if kind == "labels":
            return self._several(cells, lost, source)
        self.settled = {"target": kind, "unlabelled": False}
        if kind == "number":
            self.report_missing(counts_of(cells, lost), source)
            log.info(f"{where} is taken as a number; for classes, --set corpus.target=class.")
            values = numbers_of(present, where)
            return {key: {"score": values[key[1]]} for key in cells if key not in lost}
        if len(present) > 2 and all(map(is_number, present)) and self.config.target == "auto":
            log.info(f"{where} is taken as classes; for a quantity, --set corpus.target=number.")
        return {key: {"label": label} for key, label in self.meanings(cells, source).items() if label}

    def require_few(self, labels: Collection[str], source: object) -> None:
        """Cells may be numbers or lists, so it is their labels that are counted, in `targets`."""

    def targets(self, cells: Cells, source: Path) -> CellTargets:
        targets = self._targets(cells, source)
        if len({label for target in targets.values() for label in labels_in(target)}) > MAX_LABELS:
            raise UserError(
                f"The column {self.config.label!r} of {source} has over {MAX_LABELS:,} different labels; name the "
                "column of labels with --set corpus.label=NAME, or say what it holds with corpus.target."
            )
        return targets

    def resolved(self, split: str | None, record: Record, target: Record | None) -> Record:
        kept = bool(target) or not record["text"].strip() or (split not in ("dev", "test") and self.config.unlabelled)
        return record | _NO_TARGET | (target or {}) | {"kept": kept}

    def example(self, record: Record) -> Record:
        if not record["kept"]:
            raise Dropped("no label")
        return record
