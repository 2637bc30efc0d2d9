"""Writing files and folders so that none is ever seen half-written, on a disk or on a store."""

import ctypes
import errno
import glob
import os
import sys
import uuid
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from semcomp.errors import Unavailable, UserError
from semcomp.io.paths import CONFIG, STAGED, AnyPath, RemotePath, remove_folder, sizes, staged
from semcomp.io.scratch import scratch_folder

UNFINISHED = ".unfinished"
"""Marks a folder on a store that is being replaced, so that a later writer knows that semcomp left its files."""

_INDEXES = (CONFIG, "manifest.json")
"""Readers start from these. A store cannot rename a folder, so they are deleted first and written last."""
_AT_FDCWD, _EXCHANGE = -100, 2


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
                if (draft / CONFIG).is_file() and (target / CONFIG).is_file():
                    _replace_stored_model(target, draft)
                elif draft.is_dir():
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
    if not (draft.is_dir() and target.is_dir()):
        draft.replace(target)
    elif not _exchanged(target, draft):
        old = target.rename(draft.with_suffix(".old"))
        draft.rename(target)
        remove_folder(old)


def _exchanged(first: Path, second: Path) -> bool:
    """Swap two folders in one step. Some file systems, such as NFS, cannot."""
    libc = ctypes.CDLL(None)
    if sys.platform == "darwin":
        return libc.renamex_np(bytes(first), bytes(second), _EXCHANGE) == 0
    rename = getattr(libc, "renameat2", None)
    return rename is not None and rename(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _EXCHANGE) == 0


def _copy_files(source: AnyPath, target: RemotePath, files: Collection[Any]) -> None:
    def put(file: Any) -> None:
        copy = target / file.relative_to(source)
        if isinstance(file, RemotePath):
            copy.copy_from(file)
        else:
            copy.upload(file)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(put, (file for file in files if file.name not in _INDEXES)))
    for file in sorted((file for file in files if file.name in _INDEXES), key=lambda file: file.parent == source):
        put(file)


def _remove_files(files: Iterable[RemotePath]) -> None:
    for file in sorted(files, key=lambda file: (file.name not in _INDEXES, len(file.key))):
        file.unlink()


def _replace_stored(target: RemotePath, draft: AnyPath) -> None:
    (target / UNFINISHED).write_bytes(b"")
    _remove_files(file for file in sizes(target) if file.name != UNFINISHED)
    _copy_files(draft, target, sizes(draft))
    (target / UNFINISHED).unlink()


def _replace_stored_model(target: RemotePath, draft: Path) -> None:
    """One write, that of `config.json`, changes the model. `whole_version` is the readers' side.

    The new files are staged before it, and readers take those until they have been copied over the old ones.
    """
    new, files = staged(target, (draft / CONFIG).read_bytes()), sizes(draft)
    _copy_files(draft, new, files)
    (target / CONFIG).upload(draft / CONFIG)
    _copy_files(new, target, [new / file.relative_to(draft) for file in files if file != draft / CONFIG])
    kept = {target / file.relative_to(draft) for file in files}
    _remove_files(file for file in sizes(target) if file not in kept and new not in file.parents)
    (new / CONFIG).unlink()
    for left in target.glob(f"{STAGED}*"):
        remove_folder(left)
