"""What every corpus offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

import pyarrow as pa

from semcomp.config import Component
from semcomp.errors import UserError
from semcomp.io.paths import Location
from semcomp.sentences import NEIGHBOURS
from semcomp.text.columns import Columns
from semcomp_platform.data.sources.catalog import fetched, find_folder, listed_at
from semcomp_platform.data.sources.directory import existing
from semcomp_platform.data.sources.downloads import Download

Record = dict[str, Any]
Publicity = Literal["never", "without source", "always"]
FileSplits = Mapping[str, str | None]

LABELLED_TEXT = pa.schema({"text": pa.string(), "tokens": pa.list_(pa.string()), "label": pa.string()})
LABELLED_TREES = pa.schema(
    [
        *LABELLED_TEXT,
        ("left", pa.list_(pa.int32())),
        ("right", pa.list_(pa.int32())),
        ("phrase_labels", pa.list_(pa.string())),
    ]
)
PAIRS = pa.schema(
    (prefix + name, LABELLED_TREES.field(name).type)
    for prefix in ("", "second_")
    for name in ("text", "tokens", "left", "right")
)
"""A sentence that comes with no tree has null for its `left` and `right`."""
LABELLED_PAIRS = PAIRS.append(pa.field("label", pa.string()))
SCORE = pa.field("score", pa.float64())


class Dropped(Exception):
    """Leaves a record out. The manifest counts it under the reason given."""


class Corpus(Component, ABC):
    """`records` reads the source in one process; `example` does the costly part of the work, on the cluster.

    credit:    for the model card
    public:    whether its text is published, or only that which it reads with no `--source`. If not, its models hold
               no rare word readably, and no hash of a sentence
    version:   raise it when the same source would give other shards
    later_settings: those that it gained after a release, each with the value at which it has no effect
    schema:    the shards' columns
    labels:    in their order; by default those that the rows hold
    folder:    where it is looked for under `$SEMCOMP_DATA`, and on the mirror
    shared_folder: in its place, for a corpus whose `locate` picks its file from among others'
    download:  where it comes from otherwise
    side_texts: columns that hold a text in a row and its tokens in the shard, and that may be blank
    tokenizer: the one that suits it, for when no recipe names one
    is_vectors: with no source of its own, it is the recipe's file of word vectors
    is_mixture: with no source of its own, it draws on other corpora, and keeps their dev and test rows out
    """

    credit: ClassVar[str] = "The user's own data."
    public: ClassVar[Publicity] = "never"
    version: ClassVar[int] = 1
    later_settings: ClassVar[Mapping[str, Any]] = {"missing": None, "group": None, "time": None}
    schema: ClassVar[pa.Schema] = LABELLED_TEXT
    labels: ClassVar[Sequence[str] | None] = None
    folder: ClassVar[str | None] = None
    shared_folder: ClassVar[str | None] = None
    download: ClassVar[Download | None] = None
    side_texts: ClassVar[Sequence[str]] = NEIGHBOURS
    tokenizer: ClassVar[str] = "treebank"
    is_vectors: ClassVar[bool] = False
    is_mixture: ClassVar[bool] = False

    table_columns: Columns | None = None
    """Of a table that is read by several. A record then has their `cells`, and its `text` is their texts joined."""
    made_splits: Sequence[str] = ()
    """Set by `records` to the splits that it had to cut from the training rows."""
    class_names: Sequence[str] = ()
    """Set by `records` to the names that the source gives its numbered labels, in their order."""
    settled: Record | None = None
    """Set by `records` to the settings under which other files will be read as this source was, for scoring."""
    by_index: bool = False
    """Set before `records` to keep those numbers, for a model that was trained on them."""

    def __init__(self, config: Any) -> None:
        self.config = config

    def fingerprinted(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Stored runs resume by the fingerprint, so a later setting stays out of it while it has no effect."""
        return {key: value for key, value in settings.items() if (key, value) not in self.later_settings.items()}

    def locate(self, source: Location | None) -> Path | None:
        """The file or folder to read; None for a corpus that reads nothing."""
        if source is not None:
            return existing(source, "--source")
        if self.folder and (found := find_folder(self.folder)):
            return found
        entry = listed_at(self.folder)
        if self.download:
            return fetched(self.download, entry)
        if entry:
            return entry.fetch_folder()
        raise UserError("This corpus has no file of its own; give yours with --source.")

    def files(self, source: Path) -> list[Path]:
        """The files whose contents decide whether shards can be reused."""
        return [file for file in source.rglob("*") if file.is_file()] if source.is_dir() else [source]

    def reading(self, source: Path) -> FileSplits | None:
        """For a corpus that chooses among a folder's files: each one's split. It goes into the data's fingerprint."""
        return None

    @abstractmethod
    def records(self, source: Any) -> Iterator[tuple[str, Record]]:
        """Each record, after its split: `train`, `dev` or `test`. All records have the same keys."""

    def hidden(self) -> frozenset[str]:
        """Lower-case words that are taken out of the tokens, and that a model learns nothing else about."""
        return frozenset()

    def implied(self, labels: set[str]) -> set[str]:
        """The model's labels, given those that the rows hold."""
        return labels

    def subset(self, rows: Mapping[str, int]) -> str | None:
        """Given the rows kept in each split: how they fall short of the published corpus, if they do."""
        return None

    def example(self, record: Record) -> Record:
        """The shard row for a record. A `tokens` column that it lacks is filled from its `text`."""
        return record
