"""A user's own table, whose rows have a class, several labels, a number, or nothing yet."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import ClassVar, Literal

import pyarrow as pa
from pydantic import Field

from semcomp.errors import UserError
from semcomp_platform.corpora.corpus import LABELLED_TEXT, SCORE, Dropped, FileSplits, Record
from semcomp_platform.corpora.tables.labels import Cells, is_number, plain_label, usual_spellings
from semcomp_platform.corpora.tables.splitting import CellTargets, labels_in
from semcomp_platform.corpora.tables.table import MAX_LABELS, LabelledFileConfig, Table, with_splits
from semcomp_platform.corpora.tables.target_cells import Kind, as_cell, kind_of, numbers_of, parts_of, separator_of
from semcomp_platform.data.splits import UNLABELLED
from semcomp_platform.data.tables import find_column, strings
from semcomp_platform.data.tables.faults import log
from semcomp_platform.data.tables.layout import TableFile, find_tables
from semcomp_platform.data.tables.parquet import stored_class_names
from semcomp_platform.data.tables.reading import read_file

_MARKS = dict.fromkeys(["1", "true", "yes", "y", "x"], True) | dict.fromkeys(["0", "false", "no", "n", ""], False)
_NO_TARGET = dict.fromkeys(["label", "labels", "score"])


class TargetsConfig(LabelledFileConfig):
    text: str = Field("text", min_length=1)
    label: str | list[str] = Field("label", min_length=1, description="A column, or one of 0s and 1s for each label.")
    target: Literal["auto", "class", "labels", "number"] = "auto"
    separator: str | None = Field(None, min_length=1, description="Between a cell's labels. By default | ; or a comma.")
    unlabelled: bool = Field(True, description="Keep the training rows that have no target, for a teacher.")


class Targets(Table):
    """Split as `table` is, except that every label keeps a training row."""

    Config = TargetsConfig
    schema = pa.schema([*LABELLED_TEXT, ("labels", pa.list_(pa.string())), SCORE])
    settings: ClassVar = {"text": "text"}
    without_label, spares_each_label = "left unlabelled", True

    def _tables(self, source: Path) -> list[TableFile]:
        layout = find_tables(source)
        return [*with_splits(layout), *(layout.unlabelled if self.config.unlabelled else ())]

    def files(self, source: Path) -> list[Path]:
        return [*{*super().files(source), *(table.path for table in find_tables(source).unlabelled)}]

    def reading(self, source: Path) -> FileSplits:
        layout = find_tables(source)
        (layout.with_unlabelled() if self.config.unlabelled else layout).announce()
        return {layout.name(table): table.split for table in self._tables(source)}

    def _cells(self, chunk: pa.Table, file: Path) -> list[str]:
        """A list is written as JSON."""
        if isinstance(self.config.label, list):
            return self._marked(chunk, file)
        values = chunk[find_column(chunk.column_names, self.config.label, file)]
        if isinstance(values.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
            return ["" if items is None else as_cell(items) for items in values.to_pylist()]
        return self._labels(chunk, strings(chunk, self.config.label, file), file)

    def _marked(self, chunk: pa.Table, file: Path) -> list[str]:
        columns = {name: [plain_label(c).lower() for c in strings(chunk, name, file)] for name in self.config.label}
        for name, cells in columns.items():
            if strangers := set(cells) - _MARKS.keys():
                raise UserError(
                    f"The column {name!r} of {file} holds {min(strangers)[:40]!r}; mark labels with 1 and 0."
                )
        return [
            as_cell([name for name, cell in zip(columns, row, strict=True) if _MARKS[cell]]) if any(row) else ""
            for row in zip(*columns.values(), strict=True)
        ]

    def rows(self, source: Path) -> Iterator[tuple[str | None, Record]]:
        config, tables = self.config, self._tables(source)
        names = config.label if isinstance(config.label, list) else [config.label]
        if config.text.casefold() in map(str.casefold, names):
            raise UserError("Among corpus.text and corpus.label, one column is named twice; name another in each.")
        declared = (name for table in tables for name in stored_class_names(table.path, names[0]))
        self.class_names = list(dict.fromkeys(declared))
        of_text = {config.text: "--set corpus.text=NAME"}
        wanted = of_text | dict.fromkeys(names, "--set corpus.label=NAME")
        wanted |= {} if config.split in (None, "split") else {config.split: "--set corpus.split=NAME"}
        for table in tables:
            bare = table.split == UNLABELLED
            for chunk in read_file(table, of_text if bare else wanted, config.encoding):
                splits = [UNLABELLED] * len(chunk) if bare else self._splits(chunk, table.split, table.path)
                cells = [""] * len(chunk) if bare else self._cells(chunk, table.path)
                for split, text, cell in zip(splits, strings(chunk, config.text, table.path), cells, strict=True):
                    yield split, {"text": text or "", "label": cell}

    def _kind(self, present: Counter[str], where: str) -> Kind:
        if self.config.target != "auto":
            return self.config.target
        return "labels" if self.config.separator else "class" if self.class_names else kind_of(present, where)

    def _targets(self, cells: Cells, source: Path) -> CellTargets:
        where = f"The column {self.config.label!r} of {source}"
        meant = {key: label for key, label in self.meanings(cells, source).items() if label}
        present = Counter[str]()
        for key in meant:
            present[key[1]] += cells[key]
        kind, separator = self._kind(present, where), self.config.separator
        self.settled = {"target": kind, "unlabelled": False}
        if kind == "number":
            log.info(f"{where} is taken as a number; for classes, --set corpus.target=class.")
            values = numbers_of(present, where)
            return {key: {"score": values[key[1]]} for key in meant}
        if kind == "class":
            if len(present) > 2 and all(map(is_number, present)) and self.config.target == "auto":
                log.info(f"{where} is taken as classes; for a quantity, --set corpus.target=number.")
            return {key: {"label": label} for key, label in meant.items()}
        self.settled["separator"] = separator = separator or separator_of(present, True)
        log.info(f"{where} is taken as several labels a row; for one, --set corpus.target=class.")
        if any(not cell and split != UNLABELLED for split, cell in cells):
            log.warning(f"In {source}, a blank cell is a row yet to be labelled; where no label applies, write [].")
        parts = {cell: parts_of(cell, separator) for cell in present}
        usual = usual_spellings(Counter(part for cell in present.elements() for part in parts[cell]))
        return {key: {"labels": sorted({usual[part.lower()] for part in parts[key[1]]})} for key in meant}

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
