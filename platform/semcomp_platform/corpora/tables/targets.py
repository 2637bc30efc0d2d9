"""A user's own table, whose rows have a class, several labels, a number, or nothing yet."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

import pyarrow as pa
from pydantic import Field, field_validator

from semcomp.errors import UserError
from semcomp.io.paths import Location
from semcomp.tasks.active import ORIGIN
from semcomp.text.columns import listed
from semcomp_platform.corpora.corpus import LABELLED_TEXT, SCORE, Dropped, FileSplits, Record
from semcomp_platform.corpora.tables.labels import DOUBTFUL, MISSING, Cells, is_number, plain_label, usual_spellings
from semcomp_platform.corpora.tables.labels.kinds import Kind, first_kind_of, kind_of, numbers_of
from semcomp_platform.corpora.tables.labels.label_sets import are_literals, label_sets, likely_separator, separator_of
from semcomp_platform.corpora.tables.labels.labelled import MAX_LABELS, Key, counts_of
from semcomp_platform.corpora.tables.labels.literals import as_cell, is_literal, literal
from semcomp_platform.corpora.tables.labels.totals import without_totals
from semcomp_platform.corpora.tables.origins import Origins
from semcomp_platform.corpora.tables.splits.splitting import CellTargets, labels_in
from semcomp_platform.corpora.tables.table import ColumnsConfig, Table, with_splits
from semcomp_platform.data.splits import UNLABELLED
from semcomp_platform.data.tables import strings
from semcomp_platform.data.tables.columns import Nested, find_column
from semcomp_platform.data.tables.faults import log
from semcomp_platform.data.tables.layout import TO_LABEL, TableFile, find_tables
from semcomp_platform.data.tables.parquet import stored_class_names
from semcomp_platform.data.tables.reading import read_file

_NO_TARGET = dict.fromkeys(["label", "labels", "score"])


class TargetsConfig(ColumnsConfig):
    label: str | list[str] | None = Field(
        "label", min_length=1, description="A column, or one of 0s and 1s for each label; null if there is none yet."
    )
    classes: dict[str, str] = Field(
        {}, max_length=MAX_LABELS, description="Labels that need have no rows: their names, or a description of each."
    )
    id: str | None = Field("id", min_length=1, description="A column that the lists of rows to look at carry.")
    target: Literal["auto", "class", "labels", "number"] = Field(
        "auto", description="What a row has: one class, several labels or a number. By default it is inferred."
    )
    separator: str | None = Field(None, min_length=1, description="Between a cell's labels. By default | ; or a comma.")
    unlabelled: bool = Field(True, description="Keep the training rows that have no target, for a teacher.")
    blank: Literal["auto", "none", "unlabelled"] = Field(
        "auto", description="What a blank cell among several labels means. By default none, unless there is a teacher."
    )

    @field_validator("classes", mode="before")
    @classmethod
    def _described(cls, given: Any) -> Any:
        named = [(name, "") for name in given] if isinstance(given, list | tuple) else [(None, "")] if given else []
        pairs = given.items() if isinstance(given, Mapping) else named
        if not all(type(name) in (str, int) and plain_label(str(name)) for name, _ in pairs):
            raise ValueError(
                "give names as [billing, login] or {billing: about payments}, and quote any such as no or 1.5"
            )
        return {plain_label(str(name)): text or "" for name, text in pairs}

    @property
    def label_columns(self) -> list[str]:
        return self.label if isinstance(self.label, list) else [self.label or "label"]


class Targets(Table):
    """Split as `table` is, except that every label keeps a training row."""

    Config = TargetsConfig
    schema = pa.schema([*LABELLED_TEXT, ("labels", pa.list_(pa.string())), SCORE, (ORIGIN, pa.string())])
    settings: ClassVar = {"text": "text"}
    later_settings: ClassVar = {**Table.later_settings, "blank": "auto", "classes": {}}
    without_label, spares_each_label = "left unlabelled", True
    answered = False
    """Set by `rows` if a run's list of rows to label is among the files."""

    def fingerprinted(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The first rules read a blank cell in one way, and their shards need have no `origin`."""
        if not self.table_version:
            settings = {key: value for key, value in settings.items() if key not in ("blank", "id")}
        return super().fingerprinted(settings)

    def locate(self, source: Location | None) -> Path | None:
        return None if source is None and self.config.classes and self.config.unlabelled else super().locate(source)

    def implied(self, labels: set[str]) -> set[str]:
        held = {label.casefold() for label in labels}
        return labels | {name for name in self.config.classes if name.casefold() not in held}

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
            return self.column(chunk, "label", self.config.label_columns[0], file)
        rows = zip(*(map(plain_label, strings(chunk, name, file)) for name in names), strict=True)
        marks = ({n: c for n, c in zip(names, row, strict=True) if c and c.lower() not in MISSING} for row in rows)
        return [as_cell(row) if row else "" for row in marks]

    def _is_bare(self, table: TableFile, wanted: Mapping[str, str]) -> bool:
        """Whether it has no labels. If they are named, or given in another file, it need have no column for them."""
        config = self.config
        if table.path.name.startswith(TO_LABEL):
            return False
        if table.split == UNLABELLED or config.label is None:
            return True
        if table.split in ("dev", "test") or not (config.unlabelled and (config.classes or self.answered)):
            return False
        found = next(read_file(table, wanted, config.encoding)).column_names
        if bare := not any(find_column(found, name, table.path) for name in config.label_columns):
            remedy = "if it has labels, --set corpus.label=NAME"
            log.warning(f"{table.path} has no column {config.label!r}, so its rows are unlabelled; {remedy}.")
        return bare

    def _rows_of(self, table: TableFile, name: str | None) -> Iterator[tuple[str | None, Record]]:
        """`name` is the file's, among several."""
        config, labels = self.config, self.config.label_columns
        columns, wanted = self.named(), self.wanted_inputs([(one, "label") for one in dict.fromkeys(labels)])
        carried = [*([config.id] if config.id else []), *columns.values()]
        origins = Origins(name, carried, [*wanted, *labels])
        if not (bare := self._is_bare(table, wanted)):
            wanted |= dict.fromkeys(labels, Nested("--set corpus.label=NAME (null if there are no labels yet)"))
        if not (bare or table.path.name.startswith(TO_LABEL)):
            wanted |= {} if config.id in (None, "id") else {config.id: "--set corpus.id=NAME"}
            wanted |= {} if config.split in (None, "split") else {config.split: "--set corpus.split=NAME"}
            wanted |= {name: f"--set corpus.{key}=NAME" for key, name in self.named().items()}
        for chunk in read_file(table, wanted, config.encoding):
            splits = [UNLABELLED] * len(chunk) if bare else self._splits(chunk, table.split, table.path)
            cells = self.inputs(chunk, table.path)
            cells |= {key: self.column(chunk, key, name, table.path) for key, name in columns.items()}
            cells["label"] = [""] * len(chunk) if bare else self._cells(chunk, table.path)
            cells[ORIGIN] = list(origins(chunk, table.path))
            for split, *row in zip(splits, *cells.values(), strict=True):
                yield split, {key: cell or "" for key, cell in zip(cells, row, strict=True)}

    def rows(self, source: Path) -> Iterator[tuple[str | None, Record]]:
        config, tables, layout = self.config, self._tables(source), find_tables(source)
        self.answered = layout.has_answers
        if isinstance(config.label, str):
            declared = (name for table in tables for name in stored_class_names(table.path, config.label))
            self.class_names = list(dict.fromkeys(declared))
        for table in tables:
            name = layout.name(table) if len(tables) > 1 else None
            yield from without_totals(self._rows_of(table, name), table.path)

    def records(self, source: Path | None) -> Iterator[tuple[str, Record]]:
        """With no training row, the labels' names stand in as rows with no label, for a model is shaped by its rows."""
        config, trains = self.config, False
        for split, record in super().records(source) if source else ():
            trains |= split == "train"
            yield split, record
        if not source:
            self._settle("labels" if config.target == "labels" else "class")
        if not trains and config.unlabelled and config.classes:
            texts = pa.table({config.columns.texts[0]: [f"{name} {text}" for name, text in config.classes.items()]})
            inputs = self.inputs(texts, Path())
            for row in zip(*inputs.values(), strict=True):
                yield "train", dict(zip(inputs, row, strict=True)) | _NO_TARGET | {"kept": True}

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
        if self.config.target == "number" and self.config.classes:
            raise UserError("A number has no classes; leave corpus.classes out, or set corpus.target=class.")
        if self.config.target != "auto":
            return self.config.target
        if self.config.separator:
            return "labels"
        if are_literals(present.keys() - self.declared):
            return "class" if label_sets(present, where).exclusive and isinstance(self.config.label, str) else "labels"
        if self.class_names or (self.config.classes and all(map(is_number, present))):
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

    def _settle(self, kind: Kind, **settings: Any) -> None:
        """A table to score on has labels, and needs no ids."""
        self.settled = {"target": kind, "unlabelled": False, **settings}
        self.settled |= {"label": "label"} if self.config.label is None else {}
        self.settled |= {"id": "id"} if self.config.id not in (None, "id") else {}

    def _several(self, cells: Cells, lost: set[Key], source: Path) -> CellTargets:
        """A blank cell means that no label applies, except in a split where no row has any."""
        config, where = self.config, self._where(source)
        if config.missing is None and self.table_version:
            lost = lost | {key for key in cells if key[1].lower() in DOUBTFUL}
        labelled, present = cells.keys() - lost, counts_of(cells, cells.keys() - lost)
        separator = self._separator(present)
        waiting = config.blank == "unlabelled" or (config.blank == "auto" and self.answered)
        blank = "none" if self.table_version and not waiting else "unlabelled"
        self._settle("labels", separator=separator, blank=blank)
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
        self._settle(kind)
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
        if len(labels := {label for target in targets.values() for label in labels_in(target)}) > MAX_LABELS:
            raise UserError(
                f"The column {self.config.label!r} of {source} has over {MAX_LABELS:,} different labels; name the "
                "column of labels with --set corpus.label=NAME, or say what it holds with corpus.target."
            )
        if labels and (rowless := sorted(self.implied(labels) - labels)) and self.config.unlabelled:
            if all(map(is_number, labels)) and not any(map(is_number, self.config.classes)):
                raise UserError(
                    f"{self._where(source)} holds numbers, and corpus.classes names none; give each its words, as in "
                    f"--set 'corpus.classes={{{min(labels)}: {rowless[0]}}}'."
                )
            log.warning(f"No row has {len(rowless):,} of corpus.classes, such as {listed(rowless[:3])}.")
        return targets

    def resolved(self, split: str | None, record: Record, target: Record | None) -> Record:
        kept = bool(target) or not record["text"].strip() or (split not in ("dev", "test") and self.config.unlabelled)
        origin = record.get(ORIGIN)
        if origin and not target:
            cells = dict(zip(self.config.columns.names, record.get("cells", [record["text"]]), strict=True))
            origin = origin | cells | dict.fromkeys(self.config.label_columns)
        origin = origin and json.dumps(origin, ensure_ascii=False)
        return record | _NO_TARGET | (target or {}) | {"kept": kept, ORIGIN: origin}

    def example(self, record: Record) -> Record:
        if not record["kept"]:
            raise Dropped("no label")
        return record
