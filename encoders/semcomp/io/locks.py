"""Keeping two commands from writing to the same folder: by a lock on one machine, and by a lease among several."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from semcomp.io.cache import cache_folder
from semcomp.io.files import fingerprint
from semcomp.io.lease import Lease, busy
from semcomp.io.paths import AnyPath
from semcomp.io.scratch import numbering


def lock_on(folder: AnyPath) -> FileLock:
    """The lock that writers of `folder` on this machine share. It dies with its holder."""
    (locks := cache_folder() / "locks").mkdir(parents=True, exist_ok=True)
    return FileLock(locks / fingerprint(str(folder)))


@contextmanager
def claimed(folder: AnyPath, *, inside: bool = False, wait: bool = False) -> Iterator[None]:
    """The lease lies beside the folder, or `inside` it.

    It is named for the lock, so whoever gets that after a dead holder has the lease too, with no waiting.
    """
    try:
        locked = (lock := lock_on(folder)).acquire(timeout=-1 if wait else 0)
    except Timeout:
        raise busy(folder) from None
    with locked:
        status = os.stat(lock.lock_file)
        holder = fingerprint([socket.gethostname(), numbering(), status.st_dev, status.st_ino])
        home, prefix = (folder, "") if inside else (folder.parent, f".{folder.name}")
        with Lease(folder, home, prefix, holder).held(wait):
            yield
