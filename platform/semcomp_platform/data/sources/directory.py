"""Where corpora and word vectors are found: under `$SEMCOMP_DATA`, on a store, or downloaded into the cache."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from semcomp.errors import UserError
from semcomp.io.atomic import atomic_write
from semcomp.io.cache import cache_folder
from semcomp.io.files import fingerprint
from semcomp.io.hub import on_hub
from semcomp.io.locks import lock_on
from semcomp.io.paths import Location, RemotePath, as_path, remove_folder
from semcomp_platform.data.sources.downloads import Download
from semcomp_platform.data.sources.hub_datasets import downloaded_dataset
from semcomp_platform.data.tables.listing import has_wildcard, is_glob, listing, matches

log = logging.getLogger(__name__)


def data_folder(name: str) -> Path | None:
    """`$SEMCOMP_DATA/name`, if it is there."""
    root = os.environ.get("SEMCOMP_DATA")
    return existing(folder, "$SEMCOMP_DATA") if root and (folder := as_path(root) / name).is_dir() else None


def existing(path: Location, flag: str) -> Path:
    """A source, on this machine's disk. One on a store is copied into the cache, and again whenever it changes."""
    if not (found := as_path(path)).exists():
        if on_hub(path):
            raise UserError(f"{path} is on the Hub, where only tables are read from; give {flag} a copy of its files.")
        raise UserError(f"{path} does not exist; check the path given as {flag}.")
    return _mirrored(found) if isinstance(found, RemotePath) else found


def existing_tables(path: Location, flag: str) -> Path:
    """`existing` for tables, which may also be a glob, given back as one, or a dataset on the Hub."""
    if on_hub(path):
        return downloaded_dataset(path)
    found = as_path(path)
    if isinstance(found, RemotePath) and has_wildcard(found.key) and not found.exists():
        folder = found
        while has_wildcard(folder.key):
            folder = folder.parent
        pattern = found.relative_to(folder)
        found = _mirrored(folder, pattern.parts) / pattern
    if not isinstance(found, Path) or not is_glob(found):
        return existing(path, flag)
    if not any(listing(found)):
        raise UserError(f"No file matches {path}; check the glob given as {flag}.")
    return found


def _mirrored(source: RemotePath, pattern: Sequence[str] = ()) -> Path:
    """With a `pattern`, only the folder's files that match it."""
    files = source.listing() if pattern or source.is_dir() else {source: source.info()}
    files = {file: info for file, info in files.items() if matches(file.relative_to(source).parts, pattern)}
    state = fingerprint(sorted((file.key, info.size, info.mtime_ns) for file, info in files.items() if info.is_file))
    versions = cache_folder() / "stores" / fingerprint("/".join([str(source), *pattern]))
    with lock_on(versions):
        if not (versions / state).exists():
            log.info(f"Copying {source}")
            remove_folder(versions)
            with atomic_write(versions / state) as draft:
                copy = draft / (source.name or "bucket")
                if pattern:
                    copy.mkdir(parents=True)
                    for file in (file for file, info in files.items() if info.is_file):
                        file.download(copy / file.relative_to(source))
                else:
                    source.download(copy)
    return versions / state / (source.name or "bucket")


GLOVE = Download(
    "https://nlp.stanford.edu/data/glove.840B.300d.zip",
    "c06db255e65095393609f19a4cfca20bf3a71e20cc53e892aafa490347e3849f",
)


def find_vectors(choice: str) -> Path | None:
    """The file that a recipe's `vectors` means: a path, `glove`, `none`, or `auto` for whatever is at hand."""
    if choice == "none":
        return None
    if choice not in ("auto", "glove"):
        return existing(choice, "--vectors")
    folder = data_folder("vectors")
    files = sorted(folder.iterdir()) if folder else []
    files = [file for file in files if file.suffix in (".txt", ".vec", ".gz", ".zip") and file.name[0] != "."]
    if glove := [file for file in files if file.name.startswith("glove.840B")]:
        return glove[0]
    if choice == "glove":
        return GLOVE.fetch("--vectors")
    if len(files) > 1:
        raise UserError(f"{folder} holds {len(files)} files of word vectors; choose one with --vectors.")
    return files[0] if files else None
