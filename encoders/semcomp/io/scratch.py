"""Temporary folders that a later command removes, with the processes recorded in them, if their owner was killed.

The owner holds a lock on its folder, which the kernel frees when it dies. It writes the record only once it has the
lock, so a folder that has a record and can be locked is a dead owner's.
"""

import fcntl
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from semcomp.io.cache import is_private

FORMAT_VERSION = 1
PREFIX = "semcomp-"
RECORD = ".semcomp-owner.json"

log = logging.getLogger(__name__)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder for as long as the block lasts. It holds `RECORD`."""
    descriptor = os.open(folder := Path(tempfile.mkdtemp(prefix=PREFIX)), os.O_RDONLY)
    try:
        # Where a file system has no locks there is no record, and so no other command touches the folder.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            _write_record(folder, [])
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(descriptor)


def record_processes(folder: Path, processes: Iterable[psutil.Process]) -> None:
    """Name the processes that must not outlive this one."""
    entries = []
    for process in processes:
        with suppress(psutil.Error):
            entries.append((process.pid, _start_time(process)))
    with suppress(OSError):
        if (folder / RECORD).exists():
            _write_record(folder, entries)


def with_descendants(processes: Iterable[psutil.Process]) -> set[psutil.Process]:
    """Those that still run, and all that they started."""
    living = {process for process in processes if process.is_running()}
    family = set(living)
    for process in living:
        with suppress(psutil.NoSuchProcess):
            if process.parent() not in living:
                family.update(process.children(recursive=True))
    return family


def end(processes: Iterable[psutil.Process]) -> None:
    for process in (processes := list(processes)):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=1)


def clear_leftovers() -> None:
    """Of this user's killed commands, in the same folder of temporary files."""
    with suppress(OSError):
        for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
            with suppress(OSError, ValueError, KeyError, TypeError, psutil.Error):
                if is_private(folder) and (folder / RECORD).exists():
                    _clear_if_dead(folder)


def _start_time(process: psutil.Process) -> float:
    """In seconds after boot, which setting the clock does not change."""
    return round(process.create_time() - psutil.boot_time(), 2)


def numbering() -> list[str]:
    """What process ids and start times are relative to: on Linux, one boot and one container."""
    with suppress(OSError):
        return [Path("/proc/sys/kernel/random/boot_id").read_text().strip(), os.readlink("/proc/self/ns/pid")]
    return [str(psutil.boot_time())]


def _write_record(folder: Path, entries: list[tuple[int, float]]) -> None:
    record = {"format_version": FORMAT_VERSION, "numbering": numbering(), "processes": entries}
    (draft := folder / f"{RECORD}.draft").write_text(json.dumps(record))
    draft.replace(folder / RECORD)


def _clear_if_dead(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if (record := json.loads((folder / RECORD).read_bytes()))["format_version"] != FORMAT_VERSION:
            return
        left = []
        for pid, started in record["processes"] if record["numbering"] == numbering() else ():
            with suppress(psutil.Error):
                if _start_time(process := psutil.Process(pid)) == started and process.uids().real == os.getuid():
                    left.append(process)
        # A command that one of those workers runs must not end itself.
        if psutil.Process() not in (family := with_descendants(left)):
            end(family)
            shutil.rmtree(folder, ignore_errors=True)
            log.info(f"Cleared up after a command that was killed: {folder} and {len(family)} processes.")
    finally:
        os.close(descriptor)
