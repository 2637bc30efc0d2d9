"""The files that a folder or a glob stands for."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import Any

from semcomp.io.paths import AnyPath, RemotePath, sizes


def has_wildcard(name: str) -> bool:
    return bool(re.search(r"[*?]|\[.+]", name))


def is_glob(source: AnyPath) -> bool:
    """A file that is there is never a glob, whatever its name."""
    return not source.exists() and has_wildcard(str(source.relative_to(root_of(source))))


def root_of(source: AnyPath) -> Any:
    """A folder itself; of a glob, the deepest folder that is spelt out."""
    return next(folder for folder in (source, *source.parents) if folder.is_dir())


def is_hidden(name: str) -> bool:
    """As Spark, Hive, Jupyter, Office and macOS name what is not data. A partition's key may start with `_`."""
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def is_index_folder(names: Collection[str]) -> bool:
    """By the names in it. An index may lie inside its source."""
    return ".indexing" in names or ("index.json" in names and "tables" in names)


def matches(parts: Sequence[str], pattern: Sequence[str], partly: bool = False) -> bool:
    """Whether a path, or a folder above it, is one that the pattern names; or `partly`, may hold one."""
    if not pattern or not parts:
        return not pattern or partly
    if pattern[0] == "**":
        return matches(parts, pattern[1:], partly) or matches(parts[1:], pattern, partly)
    return fnmatchcase(parts[0], pattern[0]) and matches(parts[1:], pattern[1:], partly)


def _shown(path: PurePath) -> PurePath:
    """The path, or the first hidden folder above it."""
    return next((folder for folder in reversed(path.parents) if is_hidden(folder.name)), path)


def files_under(source: AnyPath) -> list[Any]:
    """A file itself, or all of a folder's, hidden or not."""
    return list(sizes(source)) if source.is_dir() else [source]


def listing(source: AnyPath) -> Iterator[PurePath]:
    """Files at any depth, from `root_of(source)`. A hidden folder is given in place of all that it holds."""
    pattern = source.relative_to(root := root_of(source)).parts
    if isinstance(root, RemotePath):
        paths = {_shown(PurePath(file.relative_to(root))) for file in sizes(root)}
        for folder in {path.parent for path in paths if path.name in ("index.json", ".indexing") and path.parent.name}:
            inside = {path for path in paths if folder in path.parents}
            paths -= inside if is_index_folder({path.relative_to(folder).parts[0] for path in inside}) else set()
        return (path for path in sorted(paths) if matches(path.parts, pattern))

    def walk(folder: PurePath, above: frozenset[str]) -> Iterator[PurePath]:
        if (real := os.path.realpath(root / folder)) in above:
            return
        names = sorted(os.listdir(real))
        for name in () if above and is_index_folder(names) else names:
            if os.path.isdir(root / (path := folder / name)) and not is_hidden(name):
                if matches(path.parts, pattern, partly=True):
                    yield from walk(path, above | {real})
            elif matches(path.parts, pattern):
                yield path

    return walk(PurePath(), frozenset())
