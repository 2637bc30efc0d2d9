"""How a source differs from its index."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from semcomp.errors import UserError
from semcomp.search.stored.layout import Layout
from semcomp_platform.batch.indexing.staging import Part

MAX_DOCUMENTS = 5_000_000
"""The driver holds each one's key and digest."""
MOST_SHOWN = 20

Digests = Mapping[str, str | None]
"""Of the index's documents, by key. One that was added from Python has none."""

log = logging.getLogger(__name__)


def digest_of(rules: str, content: bytes) -> str:
    """`rules` are whatever else decides a document's passages."""
    return hashlib.sha256(rules.encode() + hashlib.sha256(content).digest()).hexdigest()[:20]


def require_within_limit(documents: int, source: object) -> None:
    if documents > MAX_DOCUMENTS:
        raise UserError(f"{source} has over {MAX_DOCUMENTS:,} documents, which is an index's limit; divide it.")


@dataclass
class Changes:
    """Each of the source's documents is `written` to one of the `parts`, or `unchanged`, or `skipped`.

    One that is skipped because it cannot be read now is also `held`, if the index has its earlier version.
    """

    layout: Layout
    parts: list[Part] = field(default_factory=list)
    written: set[str] = field(default_factory=set)
    unchanged: set[str] = field(default_factory=set)
    held: set[str] = field(default_factory=set)
    skipped: list[dict[str, Any]] = field(default_factory=list)
    """Each has a `path` or a `row`, and a `reason` that ends a sentence about it."""
    incomplete: list[dict[str, Any]] = field(default_factory=list)
    """Likewise, of files that are indexed but for some part."""
    notes: dict[str, Any] = field(default_factory=dict)
    """For the next command to compare with."""

    def removed(self, indexed: Digests) -> set[str]:
        return {key for key, digest in indexed.items() if digest} - self.written - self.unchanged - self.held

    def announce(self) -> None:
        for title, entries in {"Skipped": self.skipped, "Indexed in part": self.incomplete}.items():
            for entry in entries[:MOST_SHOWN]:
                name = entry["path"] if "path" in entry else f"row {entry['row']:,}"
                kept = " The index keeps what it had of it." if entry.get("kept") else ""
                log.warning(f"{title}: {name} {entry['reason'].removesuffix('.')}.{kept}")
            if len(entries) > MOST_SHOWN:
                log.warning(f"{title}: {len(entries) - MOST_SHOWN:,} more, which --json lists.")
