"""Writing a folder of shards: reused when nothing changed, and never seen half-written."""

import glob
import stat
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from semcomp.errors import UserError
from semcomp.io.atomic import UNFINISHED, atomic_shared_folder
from semcomp.io.locks import claimed, lock_on
from semcomp.io.paths import AnyPath, remove_folder
from semcomp.io.shards import FORMAT, MANIFEST, Shards, read_shard, write_arrow


def write_shard(rows: pa.Table, path: AnyPath) -> dict[str, Any]:
    """Write the rows, and give the manifest's entry for them."""
    return {"file": path.name, "rows": len(rows), "bytes": write_arrow(rows, path)}


def describe(schema: pa.Schema) -> dict[str, str]:
    return {field.name: str(field.type) for field in schema}


def rewritten(shards: Shards, folder: AnyPath, entries: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The manifest for copies of all the shards that have gained a column, and lie in `folder`."""
    named = {entry["file"]: entry for entry in entries}
    splits = {
        name: facts | {"shards": [named[shard["file"]] for shard in facts["shards"]]}
        for name, facts in shards.manifest["splits"].items()
    }
    return shards.manifest | {"schema": describe(read_shard(folder / entries[0]["file"]).schema), "splits": splits}


def _earlier(folder: AnyPath) -> Shards | None:
    """The shards that `folder` holds. One that holds anything else is refused, for it is about to be replaced."""
    if not folder.exists():
        return None
    names = {path.name for path in folder.iterdir()} if folder.is_dir() else {folder.name}
    if UNFINISHED in names:
        return None
    shards = Shards(folder) if MANIFEST in names else None
    if shards:
        names -= {MANIFEST, *(file.name for file in shards.split("all").files)}
    if names:
        raise UserError(f"{folder} holds {min(names)}, which is no shard; give --out a new or empty folder.")
    return shards


def _reusable(identity: str, folder: AnyPath) -> Shards | None:
    shards = _earlier(folder)
    return shards if shards and shards.manifest["fingerprint"] == identity and shards.whole() else None


def reuse_or_build(identity: str, build: Callable[[AnyPath], dict[str, Any]], folder: AnyPath) -> Shards:
    """The shards with the fingerprint `identity`. `build` fills a hidden folder and returns the manifest.

    Another command that is building them is waited for. Reuse writes nothing, so it needs no lease.
    """
    with lock_on(folder):
        if shards := _reusable(identity, folder):
            return shards
    with claimed(folder, wait=True):
        if shards := _reusable(identity, folder):
            return shards
        for abandoned in folder.parent.glob(f".{glob.escape(folder.name)}.????????.draft"):
            remove_folder(abandoned)
        with atomic_shared_folder(folder) as draft:
            if isinstance(draft, Path) and folder.name == identity:
                # Shards that are kept for reuse are for their owner alone, or for a setgid folder's group too.
                mode = draft.stat().st_mode
                draft.chmod(mode & ~(0o007 if mode & stat.S_ISGID else 0o077))
            FORMAT.write(draft / MANIFEST, build(draft) | {"fingerprint": identity})
    return Shards(folder)
