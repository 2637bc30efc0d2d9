"""Writing files and folders so that none is ever seen half-written, on a disk or on a store."""

import errno
import glob
import os
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from semcomp.errors import Unavailable, UserError
from semcomp.io.paths import AnyPath, RemotePath, remove_folder, sizes
from semcomp.io.scratch import scratch_folder

UNFINISHED = ".unfinished"
"""Marks a folder on a store that is being replaced, so that a later writer knows that semcomp left its files."""

_INDEXES = ("config.json", "manifest.json")
"""Readers start from these. A store cannot rename a folder, so they are deleted first and written last."""


@contextmanager
def needing_room(target: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise Unavailable(f"The disk is full at {target}; what was finished is kept, so make room and go on.") from None


def _draft_name(target: AnyPath) -> str:
    return f".{target.name}.{uuid.uuid4().hex[:8]}.draft"


def _remove(draft: Path) -> None:
    if draft.is_dir():
        remove_folder(draft)
    else:
        draft.unlink(missing_ok=True)


def remove_drafts(target: Path) -> None:
    """Those that killed writers left beside `target`. The caller must be its only writer."""
    for draft in list(target.parent.glob(f".{glob.escape(target.name)}.????????.draft")):
        _remove(draft)


@contextmanager
def atomic_write(target: AnyPath, drafts: Path | None = None) -> Iterator[Path]:
    """A path on this machine to write a file or folder at; it becomes `target` only if the block ends well.

    On a disk the draft is hidden beside `target`, or in `drafts`.
    """
    with needing_room(target):
        if isinstance(target, RemotePath):
            with scratch_folder() as folder:
                yield (draft := folder / "draft")
                if draft.is_dir():
                    _replace_stored(target, draft)
                else:
                    target.upload(draft)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = (drafts or target.parent) / _draft_name(target)
        try:
            yield draft
            _replace_local(target, draft)
        finally:
            _remove(draft)


@contextmanager
def atomic_shared_folder(target: AnyPath) -> Iterator[AnyPath]:
    """`atomic_write` for a folder that several machines fill: its draft is wherever `target` is."""
    if isinstance(target, Path):
        with atomic_write(target) as folder:
            folder.mkdir()
            yield folder
        return
    draft = target.with_name(_draft_name(target))
    try:
        yield draft
        _replace_stored(target, draft)
    finally:
        with suppress(UserError):
            remove_folder(draft)


def _replace_local(target: Path, draft: Path) -> None:
    for file in [draft] if draft.is_file() else sizes(draft):
        with file.open("rb") as stream:
            os.fsync(stream.fileno())
    if draft.is_dir() and target.is_dir():
        old = target.rename(draft.with_suffix(".old"))
        draft.rename(target)
        remove_folder(old)
    else:
        draft.replace(target)


def _replace_stored(target: RemotePath, draft: AnyPath) -> None:
    (target / UNFINISHED).write_bytes(b"")
    for old in sorted(sizes(target), key=lambda file: file.name not in _INDEXES):
        if old.name != UNFINISHED:
            old.unlink()

    def put(file: Any) -> None:
        copy = target / file.relative_to(draft)
        if isinstance(file, RemotePath):
            copy.copy_from(file)
        else:
            copy.upload(file)

    files = sizes(draft)
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(put, (file for file in files if file.name not in _INDEXES)))
    for file in files:
        if file.name in _INDEXES:
            put(file)
    (target / UNFINISHED).unlink()
