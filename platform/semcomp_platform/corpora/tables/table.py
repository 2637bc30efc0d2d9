"""A user's own labelled table."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa
from pydantic import ConfigDict, Field, field_validator

from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.io.paths import AnyPath, Location, RemotePath
from semcomp.text.columns import Columns
from semcomp_platform.corpora.corpus import Corpus, Dropped, FileSplits, Record
from semcomp_platform.corpora.tables.labels import Cells
from semcomp_platform.corpora.tables.labels.labelled import LabelledCorpus
from semcomp_platform.corpora.tables.labels.literals import cell_texts
from semcomp_platform.corpora.tables.labels.totals import without_totals
from semcomp_platform.corpora.tables.splits.census import in_process, splitter, take_census
from semcomp_platform.corpora.tables.splits.placement import place_rows, placed
from semcomp_platform.corpora.tables.splits.splitting import TABLE_VERSION, CellTargets
from semcomp_platform.data.sources.directory import existing_tables
from semcomp_platform.data.splits import SPLIT_NAMES, starts_with_split
from semcomp_platform.data.tables import strings
from semcomp_platform.data.tables.columns import Nested
from semcomp_platform.data.tables.layout import TableFile, TableSet, find_tables
from semcomp_platform.data.tables.listing import files_under
from semcomp_platform.data.tables.parquet import class_names, stored_class_names
from semcomp_platform.data.tables.reading import read_file

MAX_TEXTS, MAX_FEATURES = 16, 200


class FileConfig(Config):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    split: str | None = Field("split", description="A column of train, dev and test, used if the table has it.")
    group: str | None = Field(None, min_length=1, description="Rows that share this column's value stay in one split.")
    time: str | None = Field(None, min_length=1, description="A column of times. The latest rows become dev and test.")
    encoding: str = Field("utf-8", description="The files' text encoding.")


class LabelledFileConfig(FileConfig):
    missing: list[str] | None = Field(None, description="The labels that mean none, in place of NA, -1 and the like.")

    @field_validator("missing", mode="before")
    @classmethod
    def _as_list(cls, value: Any) -> Any:
        """YAML reads NULL in a list as no value."""
        if isinstance(value, list | tuple):
            return ["null" if label is None else label for label in value]
        return None if value is None else [value]


class TableConfig(LabelledFileConfig):
    text: str = Field("text", min_length=1, description="The column of texts.")
    label: str = Field("label", min_length=1, description="The column of labels.")


class ColumnsConfig(LabelledFileConfig):
    text: str | list[str] = Field("text", min_length=1, description="A column of text, or several.")
    features: list[str] = Field([], max_length=MAX_FEATURES, description="Columns of categories, numbers or dates.")

    @field_validator("text")
    @classmethod
    def _one_alone(cls, names: str | list[str]) -> str | list[str]:
        if isinstance(names, list) and len(names) > MAX_TEXTS:
            raise ValueError(f"it takes {MAX_TEXTS} columns at most")
        return names[0] if isinstance(names, list) and len(names) == 1 else names

    @field_validator("features", mode="before")
    @classmethod
    def _listed(cls, names: Any) -> Any:
        return [] if names is None else names if isinstance(names, list | tuple) else [names]

    @property
    def columns(self) -> Columns:
        return Columns([self.text] if isinstance(self.text, str) else self.text, self.features)


class LabelledColumnsConfig(ColumnsConfig):
    label: str = Field("label", min_length=1, description="The column of labels.")


def split_named(value: str | None, column: str | None, file: Path) -> str | None:
    if (value := (value or "").strip().lower()) and value not in SPLIT_NAMES:
        remedy = "use train, dev and test, or --set corpus.split=null to ignore it"
        raise UserError(f"The column {column!r} of {file} holds {value!r}; {remedy}.")
    return SPLIT_NAMES.get(value)


def _split_entries(layout: TableSet) -> set[AnyPath]:
    """The files and folders at the top that hold the tables, if each one's name starts with its split."""
    tops = {layout.name(table).partition("/")[0] for table in layout.tables}
    plain = layout.source.is_dir() and all(table.split for table in layout.tables) and all(map(starts_with_split, tops))
    return {layout.root / top for top in tops} if plain else set()


def with_splits(layout: TableSet) -> list[TableFile]:
    """The Hub calls a dataset with no splits `train`, so alone that name counts only at the top of a folder."""
    if all(table.split == "train" for table in layout.tables) and not _split_entries(layout):
        return [table._replace(split=None) for table in layout.tables]
    return list(layout.tables)


def inherits(corpus: Corpus, kind: type, *methods: str) -> bool:
    return all(getattr(type(corpus), name) is getattr(kind, name) for name in methods)


class Table(LabelledCorpus):
    """One table, or those of a folder or a glob."""

    Config: ClassVar[type[FileConfig]] = LabelledColumnsConfig
    later_settings: ClassVar[Mapping[str, Any]] = {**Corpus.later_settings, "features": []}
    settings: ClassVar[Mapping[str, str]] = {"text": "text", "label": "label"}
    """For each key of a record, the setting that names its column."""
    nested: ClassVar[tuple[str, ...]] = ("label",)
    """The keys whose cells may be lists or mappings, which a record holds as JSON."""
    spares_each_label: ClassVar[bool] = False
    """Whether each label keeps a training row even where that leaves none to hold out."""
    table_version = TABLE_VERSION

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        if config.group or config.time:
            self.schema = self.schema.append(pa.field("group", pa.int64()))  # type: ignore[misc]
        if isinstance(config, ColumnsConfig) and len(config.columns.names) > 1:
            self.table_columns = config.columns
            self.schema = pa.schema([*self.schema, *config.columns.fields])  # type: ignore[misc]

    def locate(self, source: Location | None) -> Path | None:
        return super().locate(None) if source is None else existing_tables(source, "--source")

    def files(self, source: Path) -> list[Path]:
        """Files that are skipped count too, as they do in the digests that stored models know their data by."""
        layout = find_tables(source)
        around = _split_entries(layout) or ([source] if source.exists() else [])
        return [*{table.path for table in layout.tables}.union(*map(files_under, around))]

    def reading(self, source: Path) -> FileSplits | None:
        (layout := find_tables(source)).announce()
        return {layout.name(table): table.split for table in with_splits(layout)}

    def optional(self) -> dict[str, str]:
        """For more keys of a record, columns that the table may lack."""
        return {}

    def named(self) -> dict[str, str]:
        """For more keys of a record, columns that the user has asked for, and that must therefore be there."""
        return {key: name for key in ("group", "time") if (name := getattr(self.config, key))}

    def column(self, chunk: pa.Table, key: str, name: str, file: Path) -> Sequence[str | None]:
        """The values of a record's `key`, as text."""
        values = (cell_texts if key in self.nested else strings)(chunk, name, file)
        return self.label_cells(values, class_names(chunk.schema, name), file) if key == "label" else values

    def wanted_inputs(self, targets: Sequence[tuple[str, str]]) -> dict[str, str]:
        """The columns that the model reads, and how to name others. `targets` are the rest, each with its setting."""
        texts, features = self.table_columns or Columns([getattr(self.config, self.settings["text"])])
        named = [*((name, self.settings["text"]) for name in texts), *((name, "features") for name in features)]
        every = [*named, *targets]
        if len({name.strip().casefold() for name, _ in every}) < len(every):
            settings = " and ".join(dict.fromkeys(f"corpus.{setting}" for _, setting in every))
            raise UserError(f"Among {settings}, one column is named twice; name a different one in each.")
        return {name: f"--set corpus.{key}={'[NAME, ...]' if self.table_columns else 'NAME'}" for name, key in named}

    def inputs(self, chunk: pa.Table, file: Path) -> dict[str, Sequence[Any]]:
        """The values of a record's `text`, and of any `cells`."""
        if not (columns := self.table_columns):
            return {"text": self.column(chunk, "text", getattr(self.config, self.settings["text"]), file)}
        rows = zip(*(self.column(chunk, "text", name, file) for name in columns.names), strict=True)
        cells = [[cell or "" for cell in row] for row in rows]
        return {"text": list(map(columns.joined, cells)), "cells": cells}

    def read(self, file: Any, named: str | None = None) -> Iterator[tuple[str | None, Record]]:
        """Each row of one file as text, after its split if the file is `named` for one or gives it."""
        table = file if isinstance(file, TableFile) else TableFile(file)
        return without_totals(self._read(table, named), table.path)

    def _read(self, table: TableFile, named: str | None) -> Iterator[tuple[str | None, Record]]:
        config = self.config
        columns = {key: getattr(config, setting) for key, setting in self.settings.items() if key != "text"}
        wanted = self.wanted_inputs([(name, self.settings[key]) for key, name in columns.items()])
        wanted |= {name: f"--set corpus.{self.settings[key]}=NAME" for key, name in columns.items()}
        if config.split not in (None, "split"):
            wanted[config.split] = "--set corpus.split=NAME"
        wanted |= {name: f"--set corpus.{key}=NAME" for key, name in self.named().items()}
        columns |= self.optional() | self.named()
        wanted |= {name: Nested(wanted[name]) for name in map(columns.get, self.nested) if name in wanted}
        for chunk in read_file(table, wanted, config.encoding):
            cells = self.inputs(chunk, table.path)
            cells |= {key: self.column(chunk, key, name, table.path) for key, name in columns.items()}
            for split, *row in zip(self._splits(chunk, named, table.path), *cells.values(), strict=True):
                yield split, {key: cell or "" for key, cell in zip(cells, row, strict=True)}

    def _splits(self, chunk: pa.Table, named: str | None, file: Path) -> list[str | None]:
        """A row that calls itself dev or test is kept out of training, whatever its file is named."""
        if not (column := self.config.split) or named in ("dev", "test"):
            return [named] * len(chunk)
        values = strings(chunk, column, file)
        if named:
            return [SPLIT_NAMES.get((value or "").strip().lower(), named) for value in values]
        return [split_named(value, column, file) for value in values]

    def rows(self, source: Path) -> Iterator[tuple[str | None, Record]]:
        tables = with_splits(find_tables(source))
        if "label" in self.settings:
            declared = (name for table in tables for name in stored_class_names(table.path, self.config.label))
            self.class_names = list(dict.fromkeys(declared))
        for table in tables:
            yield from self.read(table, table.split)

    def targets(self, cells: Cells, source: Path) -> CellTargets:
        meant = self.meanings(cells, source)
        return {
            key: {"label": meant[key]} if "label" in self.settings else {} for key in cells if meant[key] or not key[1]
        }

    def records(self, source: Path) -> Iterator[tuple[str, Record]]:
        with splitter() as by:
            self.table_version = by.version
            take_census(self, self.rows(source), source, folder := by.scratch / "census")
            placement = place_rows(self, source, [folder], by, in_process)
            self.made_splits = placement.made_splits
            yield from placed(self, self.rows(source), placement, folder)

    def table_on_store(self, source: RemotePath) -> "Table | None":
        """What workers can read `source` by, a piece at a time. Not a subclass that goes through it in its own way."""
        return self if inherits(self, Table, "locate", "rows", "records") else None

    def resolved(self, split: str | None, record: Record, target: Record | None) -> Record:
        """The record of a row that names `split`, with the meaning of its cell."""
        if target is None and "label" in self.settings and record["text"].strip():
            target = {"label": ""}
        return record | (target or {})

    def example(self, record: Record) -> Record:
        if record.get("label") == "":
            raise Dropped("no label")
        return record
