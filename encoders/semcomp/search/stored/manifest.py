"""The one file that says what an index is now. Replacing it publishes a version."""

from __future__ import annotations

import base64
import time
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from semcomp.errors import UserError
from semcomp.io.formats import Format
from semcomp.io.paths import AnyPath
from semcomp.io.prefixes import with_prefix
from semcomp.search.stored.folder import MANIFEST, MODELS, is_index
from semcomp.search.stored.layout import Layout

INDEX_FORMAT = Format()

CLUSTER = 8192
"""Passages to a cluster of the approximate index, when that is trained."""
SMALL = 5_000
"""An index of no more passages is compacted at every write."""
MOST_WRITES, MOST_CHANGED, MOST_SECONDS = 32, 1_000, 24 * 3600
"""A larger one is after so many writes, or changed passages, or seconds after a deletion."""


@dataclass(frozen=True)
class Backlog:
    """What has been written since the table was last compacted. Searches scan those rows, for no index has them."""

    writes: int = 0
    passages: int = 0
    first_deletion: float | None = None


@dataclass(frozen=True)
class Manifest:
    table: str
    model: dict[str, Any]
    """Its `folder` in the index or else its `name`, shipped or on the Hub; its `prefix` and `normalizer_version`."""
    languages: dict[str, float]
    layout: Layout
    version: int = 0
    table_version: int = 0
    documents: int = 0
    passages: int = 0
    last_row: int = 0
    clustered: int = 0
    """How many passages there were when the approximate index was trained; 0 if search is exact."""
    backlog: Backlog = Backlog()
    statistics: str = ""
    """The file of the ranking's, as of the last compaction."""
    notes: dict[str, Any] = field(default_factory=dict)
    """Of the command that keeps the index up to date."""

    @property
    def needs_compaction(self) -> bool:
        writes, changed, deleted = self.backlog.writes, self.backlog.passages, self.backlog.first_deletion
        if deleted is not None and time.time() - deleted > MOST_SECONDS:
            return True
        return writes > 0 and (self.passages <= SMALL or writes >= MOST_WRITES or changed > MOST_CHANGED)

    def model_name(self, folder: AnyPath) -> str:
        """As `find_model` takes it."""
        return with_prefix(self.model["name"] or folder / MODELS / self.model["folder"], self.model["prefix"])

    def write(self, folder: AnyPath) -> None:
        schema = base64.b64encode(self.layout.schema.serialize()).decode()
        parts = {"layout": vars(self.layout) | {"schema": schema}, "backlog": vars(self.backlog)}
        INDEX_FORMAT.write(folder / MANIFEST, vars(self) | parts)


def read_manifest(folder: AnyPath) -> Manifest | None:
    """None if nothing has been published there."""
    if not is_index(folder):
        return None
    stored = INDEX_FORMAT.read(folder / MANIFEST)
    del stored["format_version"]
    try:
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored["layout"]["schema"])))
        stored |= {"layout": Layout(**stored["layout"] | {"schema": schema}), "backlog": Backlog(**stored["backlog"])}
        return Manifest(**stored)
    except (KeyError, TypeError, ValueError, OSError):
        raise UserError(f"{folder / MANIFEST} is incomplete or damaged; restore it from a whole copy.") from None


def published(folder: AnyPath) -> Manifest:
    if (manifest := read_manifest(folder)) is None:
        raise UserError(f"{folder} holds no index; build one with semcomp index.")
    return manifest
