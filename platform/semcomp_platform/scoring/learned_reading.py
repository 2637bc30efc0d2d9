"""A user's table is scored as its models read tables: by their columns and, if they learned from it, their splits."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.io.files import digest
from semcomp.io.paths import Location
from semcomp.io.scratch import scratch_folder
from semcomp.serialization.config import read_config
from semcomp.serialization.reference import find_model
from semcomp_platform.batch.model_columns import file_header, named, names_beside
from semcomp_platform.corpora.tables.splits.census import Splitter
from semcomp_platform.corpora.tables.splits.splitting import TABLE_VERSION
from semcomp_platform.corpora.tables.table import FileConfig, Table, TableConfig
from semcomp_platform.data.sources.directory import existing_tables
from semcomp_platform.data.tables import find_column

_TEXTS = ("text", "first", "second", "query", "document")
_COLUMNS = (*_TEXTS, "title", "negative", "label", "score")
_SPLITTING = ("split", "group", "time")


class LearnedReading:
    """The same whichever of two models comes first, so that both are scored on the same rows.

    `kind` has the settings of an evaluation or a corpus, and those that are `given` win.
    """

    def __init__(
        self, kind: type[Config], given: Mapping[str, Any], source: Location | None, models: Sequence[Location | None]
    ) -> None:
        self.settings, self.version = dict(given), TABLE_VERSION
        if source is None or not issubclass(kind, FileConfig):
            return
        found = [one for one in map(find_model, filter(None, models)) if not one.is_baseline]
        recorded = [read_config(one.where)[1].get("about", {}).get("data", {}) for one in found]
        usual = {key: field.default for key, field in kind.model_fields.items()} | dict(given)
        for data in (data for data in recorded if "encoding" in data.get("corpus", {})):
            learned, version = usual | data["corpus"] | dict(given), data.get("table_version", 0)
            changed = [key for key in (*_COLUMNS, *_SPLITTING) if key in usual and learned[key] != usual[key]]
            # Of the evaluations, only that of queries makes splits of its own.
            if not changed and (version == TABLE_VERSION or "query" not in usual):
                continue
            header = file_header(path := existing_tables(source, "--source"), usual["encoding"])
            texts = [key for key in _TEXTS if key in usual]
            names = names_beside(header, named(learned, *texts)) or names_beside(header, named(usual, *texts))
            trained = bool(names) and data.get("source_digest") == digest(Table(TableConfig()).files(path))
            if trained:
                self.version = min(self.version, version)
            for key in changed:
                if trained or key in _COLUMNS:
                    self._take(key, learned[key], names, path)

    def _take(self, key: str, column: object, names: Sequence[str], path: Path) -> None:
        if not isinstance(column, str) or not find_column(names, column, path):
            return
        if (other := self.settings.setdefault(key, column)) != column:
            raise UserError(
                f"One model learned from the column {other!r} and the other from {column!r}, and {path} has both; "
                f"choose with --set corpus.{key}=NAME."
            )

    @contextmanager
    def splitting(self) -> Iterator[None]:
        """By the rules that a model's own table was split with, so that its training rows stay out of the test."""
        with scratch_folder() as scratch, Splitter(scratch, self.version):
            yield
