"""Writing a folder of shards: reused when nothing changed, and never seen half-written."""

import glob
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

from semcomp.errors import UserError
from semcomp.files import published, write_json
from semcomp.shards import FORMAT_VERSION, MANIFEST, Shards
from semcomp_platform.parts import write_part
from semcomp_platform.places import cache_folder, lock_on


def write_shard(rows: pa.Table, path: Path) -> dict[str, Any]:
    """Write the rows, and give the manifest's entry for them."""
    return {"file": path.name, "rows": len(rows), "bytes": write_part(rows, path).stat().st_size}


def describe(schema: pa.Schema) -> dict[str, str]:
    return {field.name: str(field.type) for field in schema}


def _earlier(folder: Path) -> Shards | None:
    """The shards that `folder` holds. One that holds anything else is refused, for it is about to be replaced."""
    if not folder.exists():
        return None
    names = {path.name for path in folder.iterdir()} if folder.is_dir() else {folder.name}
    shards = Shards(folder) if MANIFEST in names else None
    if shards:
        names -= {MANIFEST, *(file.name for file in shards.split("all").files)}
    if names:
        raise UserError(f"{folder} holds {min(names)}, which is no shard; give --out a new or empty folder.")
    return shards


def reuse_or_build(identity: str, build: Callable[[Path], dict[str, Any]], folder: Path | None = None) -> Shards:
    """The shards with the fingerprint `identity`. `build` fills a hidden folder and returns the manifest."""
    folder = (folder or cache_folder() / "shards" / identity).resolve()
    with lock_on(folder):
        shards = _earlier(folder)
        if shards and shards.manifest["fingerprint"] == identity and shards.whole():
            return shards
        for abandoned in folder.parent.glob(f".{glob.escape(folder.name)}.????????.draft"):
            shutil.rmtree(abandoned)
        with published(folder) as draft:
            draft.mkdir()
            write_json(draft / MANIFEST, {**build(draft), "format_version": FORMAT_VERSION, "fingerprint": identity})
    return Shards(folder)
