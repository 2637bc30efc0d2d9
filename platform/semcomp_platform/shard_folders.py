"""Writing a folder of shards: reused when nothing changed, and never seen half-written."""

import glob
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from semcomp.errors import UserError
from semcomp.files import write_json
from semcomp.publish import UNFINISHED, published_together
from semcomp.shards import FORMAT_VERSION, MANIFEST, Shards, read_shard
from semcomp.storage import Place, remove_folder
from semcomp_platform.parts import write_part
from semcomp_platform.places import lock_on


def write_shard(rows: pa.Table, path: Place) -> dict[str, Any]:
    """Write the rows, and give the manifest's entry for them."""
    return {"file": path.name, "rows": len(rows), "bytes": write_part(rows, path)}


def describe(schema: pa.Schema) -> dict[str, str]:
    return {field.name: str(field.type) for field in schema}


def rewritten(shards: Shards, folder: Place, entries: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The manifest for copies of all the shards that have gained a column, and lie in `folder`."""
    named = {entry["file"]: entry for entry in entries}
    splits = {
        name: facts | {"shards": [named[shard["file"]] for shard in facts["shards"]]}
        for name, facts in shards.manifest["splits"].items()
    }
    return shards.manifest | {"schema": describe(read_shard(folder / entries[0]["file"]).schema), "splits": splits}


def _earlier(folder: Place) -> Shards | None:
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


def reuse_or_build(identity: str, build: Callable[[Place], dict[str, Any]], folder: Place) -> Shards:
    """The shards with the fingerprint `identity`. `build` fills a hidden folder and returns the manifest."""
    with lock_on(folder):
        shards = _earlier(folder)
        if shards and shards.manifest["fingerprint"] == identity and shards.whole():
            return shards
        for abandoned in folder.parent.glob(f".{glob.escape(folder.name)}.????????.draft"):
            remove_folder(abandoned)
        with published_together(folder) as draft:
            write_json(draft / MANIFEST, {**build(draft), "format_version": FORMAT_VERSION, "fingerprint": identity})
    return Shards(folder)
