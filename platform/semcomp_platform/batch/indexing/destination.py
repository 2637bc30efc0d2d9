"""What is refused before an index is written."""

from collections.abc import Mapping
from typing import Any

from semcomp.errors import UserError
from semcomp.io import lease
from semcomp.io.paths import AnyPath
from semcomp.search.stored.folder import TABLES, WORK, is_index
from semcomp_platform.batch.indexing.changes import Changes, Digests

FRAME = "a frame"


def require_index_or_empty(out: AnyPath, source: AnyPath) -> None:
    if out == source or out in source.parents:
        raise UserError(f"{out} is or holds the source; give a new folder as INDEX, which may lie inside the source.")
    names = {entry.name for entry in out.glob("*")} - {".DS_Store", ".gitkeep", "lost+found"}
    is_ours = WORK in names or (TABLES in names and is_index(out))
    if out.is_file() or not (is_ours or all(name.endswith((".draft", lease.SUFFIX)) for name in names)):
        raise UserError(f"{out} holds something that is not an index; give a new or empty folder as INDEX.")


def require_documents(changes: Changes, indexed: Digests, source: str, out: AnyPath, replace: bool) -> None:
    """A source may look empty for a mount that failed, or an export that did."""
    if changes.written or changes.unchanged or (indexed and (replace or not changes.removed(indexed))):
        return
    remedy = f"{out} is left as it was; to empty it, add --replace" if indexed else "give another SOURCE"
    raise UserError(f"There is no document that can be read in {source}; {remedy}.")


def require_same_source(changes: Changes, indexed: Digests, source: str, notes: Mapping[str, Any]) -> None:
    """One that has moved still has most of its documents. A frame has no place, so any one in common will do."""
    removed, had = len(changes.removed(indexed)), sum(map(bool, indexed.values()))
    if (source != notes.get("source") and removed > had / 2) or (source == FRAME and removed == had > 0):
        raise UserError(
            f"The index was made from {notes.get('source')}, and this source lacks {removed:,} of its {had:,} "
            "documents; give another INDEX, or add --replace to remove them."
        )
