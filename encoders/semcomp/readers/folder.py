"""The documents in a folder, on a disk or a store, and an account of everything else in it."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_ISDIR, S_ISLNK, S_ISREG
from typing import NamedTuple

from semcomp.errors import UserError
from semcomp.io.paths import AnyPath, RemotePath
from semcomp.readers.document import Document, Unreadable
from semcomp.readers.files import checked_kind, kind_of, read_file

Skip = Callable[[AnyPath, Collection[str]], bool]
"""Whether to leave out a subfolder, given the names in it."""


class Entry(NamedTuple):
    """`path` is from the folder's top, with `/`. `stamp` changes when the file is written."""

    path: str
    file: AnyPath
    size: int
    stamp: str

    def read_bytes(self) -> bytes:
        checked_kind(self.path, self.size)
        try:
            return self.file.read_bytes()
        except OSError as error:
            raise Unreadable(_cause(error)) from None

    def read(self, encoding: str = "utf-8") -> Document:
        return read_file(self.read_bytes(), self.path, encoding)


@dataclass
class Listing:
    """Paths from the folder's top, each in order. A cause follows its path in a sentence."""

    files: list[Entry] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    """Files of a kind that is not read."""
    ignored: list[str] = field(default_factory=list)
    """What is hidden or skipped, and links to what is listed by its own name."""
    refused: dict[str, str] = field(default_factory=dict)
    unlisted: dict[str, str] = field(default_factory=dict)
    """Subfolders that could not be opened, whose files may still be there."""


def _cause(error: OSError) -> str:
    return f"cannot be opened ({(error.strerror or type(error).__name__).lower()})"


def _is_hidden(name: str) -> bool:
    """Also Word's lock files, and what macOS adds to an archive."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def _is_visible(file: Path, top: Path) -> bool:
    return not any(map(_is_hidden, file.relative_to(top).parts))


def _printable(name: str) -> str:
    """Bytes that are not UTF-8 are written as escapes."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _add_from_disk(listing: Listing, top: Path, file: Path, path: str) -> Path | None:
    """Gives a folder that is to be listed in turn. A link is followed only to what is not listed otherwise."""
    linked, target = False, file
    try:
        if linked := S_ISLNK((stat := file.lstat()).st_mode):
            stat = (target := Path(os.path.realpath(file))).stat()
    except OSError as error:
        if not linked and not isinstance(error, FileNotFoundError):
            raise
        if kind_of(path):
            listing.refused[path] = "is a broken link" if linked else _cause(error)
        else:
            listing.others.append(path)
        return None
    is_folder = S_ISDIR(stat.st_mode)
    if not is_folder and not kind_of(path):
        listing.others.append(path)
    elif linked and not target.is_relative_to(top):
        listing.refused[path] = "is a link that leaves the folder"
    elif linked and (is_folder or kind_of(target.name)) and _is_visible(target, top):
        listing.ignored.append(path)
    elif is_folder:
        return target
    elif S_ISREG(stat.st_mode):
        stamp = f"{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}-{stat.st_ino}"
        listing.files.append(Entry(path, target, stat.st_size, stamp))
    else:
        listing.refused[path] = "is not a regular file"
    return None


def _list_disk(listing: Listing, top: Path, skip: Skip) -> None:
    pending, seen = [(top, "")], {top}
    while pending:
        folder, prefix = pending.pop()
        try:
            names = sorted(os.listdir(folder))
            if prefix and skip(folder, names):
                listing.ignored.append(prefix[:-1])
                continue
            for name in names:
                path = prefix + _printable(name)
                if _is_hidden(name) or (inner := _add_from_disk(listing, top, folder / name, path)) in seen:
                    listing.ignored.append(path)
                elif inner:
                    seen.add(inner)
                    pending.append((inner, f"{path}/"))
        except OSError as error:
            if not prefix:
                raise UserError(f"{top} {_cause(error)}; give a folder that you may read.") from None
            listing.unlisted[prefix[:-1]] = _cause(error)


def _list_store(listing: Listing, top: RemotePath, skip: Skip) -> None:
    start = len(top.key.rstrip("/")) + 1
    objects = {file.key[start:]: (file, info) for file, info in top.listing().items() if info.is_file}
    names = defaultdict[str, set[str]](set)
    for path in objects:
        prefix = ""
        for name in path.split("/"):
            names[prefix].add(name)
            prefix += f"{name}/"
    pending = [""]
    while pending:
        for name in names[prefix := pending.pop()]:
            inner = names.get(f"{(path := prefix + name)}/")
            if not name or _is_hidden(name) or (inner and skip(top / path, inner)):
                listing.ignored.append(path)
                continue
            if inner:
                pending.append(f"{path}/")
            if path in objects and kind_of(name):
                file, info = objects[path]
                listing.files.append(Entry(path, file, info.size, f"{info.size}-{info.mtime_ns}"))
            elif path in objects:
                listing.others.append(path)


def list_folder(folder: AnyPath, skip: Skip | None = None) -> Listing:
    """At any depth. No link leads out of the folder, so a search never gives away what is not in it."""
    listing, skip = Listing(), skip or (lambda folder, names: False)
    if isinstance(folder, RemotePath):
        _list_store(listing, folder, skip)
    else:
        _list_disk(listing, folder.resolve(), skip)
    listing.files.sort(key=lambda entry: entry.path)
    listing.others.sort()
    listing.ignored.sort()
    return listing
