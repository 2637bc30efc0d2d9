"""Which files of a public data set are at hand, and copying them into a folder of the user's."""

import os
import shutil
from collections.abc import Mapping
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import Any

from semcomp.errors import UserError
from semcomp.io.atomic import atomic_write
from semcomp.io.hashes import remembered_sha256
from semcomp.io.paths import AnyPath, as_path, local_copy, sizes
from semcomp_platform.data.sources.catalog import DataSet, mirrored
from semcomp_platform.data.sources.mirror import CHECKSUMS, Mirror, read_checksums

_OTHERWISE = "set $SEMCOMP_MIRROR to a mirror that has it"


def _files_of(entry: DataSet, folder: AnyPath | None) -> dict[Any, int]:
    """With their sizes. Hidden files are no part of a set."""
    found = sizes(folder) if folder and folder.is_dir() else {}
    paths = {file: file.relative_to(folder) for file in found}
    return {
        file: found[file]
        for file, path in paths.items()
        if fnmatch(path.parts[0], entry.holds) and "/." not in f"/{path}"
    }


def _users_folder(entry: DataSet) -> AnyPath | None:
    return as_path(root) / entry.folder if (root := os.environ.get("SEMCOMP_DATA")) else None


def at_hand(entry: DataSet) -> tuple[str | None, dict[Any, int]]:
    """`SEMCOMP_DATA`, `cache` or None, and the files' sizes. Nothing is downloaded, or copied from a store."""
    if files := _files_of(entry, _users_folder(entry)):
        return "SEMCOMP_DATA", files
    if (mirror := Mirror.chosen()) and not entry.exact and (files := _files_of(entry, mirror.cached(entry.folder))):
        return "cache", files
    if (cached := [one.cached for one in entry.downloads.values()]) and all(map(Path.is_file, cached)):
        return "cache", {file: file.stat().st_size for file in cached}
    return None, {}


def obtain(entry: DataSet) -> dict[str, AnyPath]:
    """Its files by their paths in its folder. What the cache has of them is checked again."""
    if not (files := _files_of(entry, folder := _users_folder(entry))) and not entry.exact:
        files = _files_of(entry, folder := mirrored(entry.folder, refresh=True))
    return {str(file.relative_to(folder)): file for file in files} or {**entry.fetch(_OTHERWISE)}


def copy_into(out: AnyPath, folder: str, files: Mapping[str, AnyPath]) -> None:
    """They are added to `out`'s list of checksums. No file that is there already is changed."""
    checksums = {PurePosixPath(folder, name): remembered_sha256(file) for name, file in files.items()}
    for path, sha256 in checksums.items():
        if (out / path).exists() and not ((out / path).is_file() and remembered_sha256(out / path) == sha256):
            raise UserError(f"{out / path} is there already and differs; move it away, or give --out another folder.")
    listing = out / CHECKSUMS
    before = read_checksums(listing.read_bytes(), listing) if listing.exists() else {}
    for path, file in zip(checksums, files.values(), strict=True):
        if not (out / path).exists():
            with local_copy(file) as copy, atomic_write(out / path) as draft:
                shutil.copyfile(copy, draft)
    kept = {path: sha256 for path, sha256 in before.items() if (out / path).exists()}
    with atomic_write(listing) as draft:
        draft.write_text("".join(f"{sha256}  {path}\n" for path, sha256 in sorted((kept | checksums).items())), "utf-8")
