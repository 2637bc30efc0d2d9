"""Telling a folder of documents from one of tables."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from semcomp.errors import UserError
from semcomp.io.files import first_bytes, suffix_of
from semcomp.io.paths import AnyPath, RemotePath
from semcomp.readers import Entry, Listing, list_folder
from semcomp.readers.files import kind_of
from semcomp_platform.data.tables import SUFFIXES, read_arrow
from semcomp_platform.data.tables.faults import capture_logs
from semcomp_platform.data.tables.listing import is_glob, is_index_folder, matches, root_of

_ABOUT = re.compile(r"(readme|licen[cs]e)\b", re.IGNORECASE)
_MARKS = ({"config.json", "weights.safetensors"}, {"config.json", "model.safetensors"}, {"recipe.yaml", "run.json"})
"""The names that a model's or a run's folder has."""


def _is_output(folder: AnyPath, names: Collection[str]) -> bool:
    """Sphinx puts a second copy of each page in `_sources`."""
    if folder.name == "_sources" and (folder.parent / "searchindex.js").is_file():
        return True
    return is_index_folder(names) or any(marks <= set(names) for marks in _MARKS)


def _listed(source: AnyPath) -> Listing:
    if source.is_file():
        size, changed = _size_and_time(source)
        return Listing([Entry(source.name, source, size, f"{size}-{changed}")] if kind_of(source.name) else [])
    listing = list_folder(root := root_of(source), _is_output)
    if not is_glob(source):
        return listing

    def chosen(path: str, partly: bool = False) -> bool:
        return matches(path.split("/"), source.relative_to(root).parts, partly)

    return replace(
        listing,
        files=[entry for entry in listing.files if chosen(entry.path)],
        others=list(filter(chosen, listing.others)),
        refused={path: cause for path, cause in listing.refused.items() if chosen(path)},
        unlisted={path: cause for path, cause in listing.unlisted.items() if chosen(path, partly=True)},
    )


def _size_and_time(file: AnyPath) -> tuple[int, int]:
    if isinstance(file, RemotePath):
        return (info := file.info()).size, info.mtime_ns
    return (status := file.stat()).st_size, status.st_ctime_ns


def _has_header(file: AnyPath, column: str, encoding: str) -> bool:
    """Of a .txt file, which may be a table."""
    with suppress(UserError, LookupError):
        line = first_bytes(file, 4096).decode(encoding, "replace").partition("\n")[0]
        return column.casefold() in {cell.strip(' "\r\ufeff').casefold() for cell in re.split("[\t,;|]", line)}
    return False


def _has_column(source: Any, column: str, encoding: str) -> bool:
    with suppress(UserError), capture_logs():
        return next(read_arrow(source, {column: "--column"}, encoding, lambda bad: None)) is not None
    return False


def document_files(source: AnyPath, column: str, encoding: str, known: bool = False) -> Listing | None:
    """The documents of a file, folder or glob; or None if it is to be read as tables. It may be `known` not to be.

    Where it has both, the tables are read if they are at least as many and have that column of texts.
    """
    listing = _listed(source)
    if known or not listing.files:
        is_table = source.is_file() or any(suffix_of(PurePosixPath(path)) in SUFFIXES for path in listing.others)
        return listing if known or not is_table else None
    documents = [entry for entry in listing.files if not _ABOUT.match(entry.file.name)]
    tables = sum(suffix_of(PurePosixPath(path)) in SUFFIXES for path in listing.others)
    texts = [entry for entry in documents if entry.path.lower().endswith(".txt")]
    if texts and _has_header(texts[0].file, column, encoding):
        tables, documents = (
            tables + len(texts),
            [entry for entry in documents if not entry.path.lower().endswith(".txt")],
        )
    if tables and (not documents or (tables >= len(documents) and _has_column(source, column, encoding))):
        return None
    return listing
