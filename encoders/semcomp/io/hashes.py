"""SHA-256 of files, remembered in the cache for large ones so that an unchanged file is read once."""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path

from semcomp.errors import Unavailable
from semcomp.io.atomic import atomic_write
from semcomp.io.cache import cache_folder
from semcomp.io.paths import AnyPath

FORMAT_VERSION = 1
LARGE = 1 << 20
"""A file of fewer bytes is hashed every time."""


def sha256(path: AnyPath) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _whole_note(path: Path) -> Path:
    return path.with_name(f".{path.name}.semcomp-whole")


def stand_in_for(path: Path, whole: str) -> None:
    """Have a file that holds the part of some data that is used be known by the SHA-256 of the `whole`."""
    _whole_note(path).write_text(whole)


def remembered_sha256(path: AnyPath) -> str:
    """`sha256`, without reading a file whose size, inode and times of change are what they were."""
    if isinstance(path, Path) and os.path.isfile(whole := _whole_note(path)):
        return whole.read_text()
    if not isinstance(path, Path) or (status := path.stat()).st_size < LARGE:
        return sha256(path)
    note = cache_folder() / "hashes" / f"{hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:20]}.json"
    with suppress(OSError, ValueError, KeyError, TypeError):
        if (stored := json.loads(note.read_bytes())) == _record(status, stored["sha256"]):
            return stored["sha256"]
    _wait_for_clock_tick(status)
    found = sha256(path)
    with suppress(OSError, Unavailable):
        if (record := _record(status, found)) == _record(path.stat(), found):
            with atomic_write(note) as draft:
                draft.write_text(json.dumps(record))
    return found


def _record(status: os.stat_result, found: str) -> dict[str, object]:
    stamp = [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]
    check = hashlib.sha256(f"{stamp}{found}".encode()).hexdigest()[:20]
    return {"format_version": FORMAT_VERSION, "stamp": stamp, "sha256": found, "check": check}


def _wait_for_clock_tick(status: os.stat_result) -> None:
    """Two writes within one tick of the file system's clock get the same times, so a hash must start after it."""
    tick = 0.02 if status.st_ctime_ns % 10**9 else 2
    time.sleep(min(tick, max(0, status.st_ctime + tick - time.time())))
