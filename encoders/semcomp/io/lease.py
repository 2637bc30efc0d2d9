"""A lease on a folder, which keeps out the commands of other machines.

pyarrow has no conditional write, so each claimant writes a file of its own and then looks for others'. Of two that do
so at once, at least one sees the other. A holder rewrites its file for as long as it lives. No clocks are compared: a
file that a claimant has watched for `EXPIRY` seconds without a change is a dead holder's.
"""

import glob
import json
import logging
import random
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from semcomp.errors import Unavailable, UserError
from semcomp.io.atomic import needing_room
from semcomp.io.paths import AnyPath

FORMAT_VERSION = 1
SUFFIX = ".lease"
RENEWAL = 2.0
EXPIRY = 15.0
_LOST = signal.SIGURG
"""Interrupts the holder. SIGINT will not do: a shell's background job ignores it, and Ray Tune takes it over."""

log = logging.getLogger(__name__)


def busy(folder: AnyPath, where: str = "") -> UserError:
    return UserError(f"Another command{where} is writing to {folder}; wait for it, or choose another folder.")


class Lease:
    """The files lie in `home`, and start with `prefix`. No two living processes may have the same `holder`."""

    def __init__(self, folder: AnyPath, home: AnyPath, prefix: str, holder: str) -> None:
        self.folder, self.home, self.file = folder, home, home / f"{prefix}.{holder}{SUFFIX}"
        self.pattern = f"{glob.escape(prefix)}.{'?' * len(holder)}{SUFFIX}"
        self.ended, self.lost = threading.Event(), False

    def _write(self) -> None:
        record = {"format_version": FORMAT_VERSION, "host": socket.gethostname(), "renewed": time.time()}
        self.file.write_bytes(json.dumps(record).encode())

    def _rivals(self) -> dict[AnyPath, bytes]:
        found: dict[AnyPath, bytes] = {}
        for file in self.home.glob(self.pattern):
            with suppress(FileNotFoundError):
                if file != self.file:
                    found[file] = file.read_bytes()
        return found

    def _living(self, rivals: dict[AnyPath, bytes]) -> bytes | None:
        """The record of one that renews its lease. Polls are counted, not seconds, for the store may be down."""
        for _ in range(round(2 * EXPIRY / RENEWAL)):
            time.sleep(RENEWAL / 2)
            if not (now := self._rivals()):
                return None
            if renewed := [record for file, record in now.items() if record and record != rivals.get(file)]:
                return renewed[0]
        for file in rivals:
            file.unlink(missing_ok=True)
        return None

    def _acquire(self, wait: bool) -> None:
        said = False
        while True:
            with needing_room(self.folder):
                self._write()
            if not (rivals := self._rivals()):
                return
            self.file.unlink(missing_ok=True)
            if not said:
                log.info(f"{self.folder} is leased to another command; if that has died, it is free in {EXPIRY:g} s.")
                said = True
            while record := self._living(rivals):
                if not wait:
                    raise busy(self.folder, f", on {json.loads(record).get('host')},")
                rivals = self._rivals()
            time.sleep(random.uniform(0, RENEWAL / 4))

    def _renew(self, interrupt: bool) -> None:
        last = time.monotonic()
        while not self.lost and not self.ended.wait(RENEWAL):
            with suppress(OSError, Unavailable):
                began = time.monotonic()
                if self.file.exists():
                    self._write()
                    # After a pause, this write may have put back a file that a successor had just removed.
                    self.lost = time.monotonic() - last > EXPIRY and bool(self._rivals())
                else:
                    self.lost = True
                last = began
        if self.lost and interrupt and not self.ended.is_set():
            signal.pthread_kill(threading.main_thread().ident or 0, _LOST)

    @contextmanager
    def held(self, wait: bool) -> Iterator[None]:
        """A holder that was taken for dead is interrupted, or in another thread than the main one fails at the end."""
        folders = [self.home, *self.home.parents] if isinstance(self.home, Path) else []
        made = [folder for folder in folders if not folder.exists()]
        interrupt = threading.current_thread() is threading.main_thread()
        renewing = threading.Thread(target=self._renew, args=(interrupt,), daemon=True)
        before = signal.signal(_LOST, signal.default_int_handler) if interrupt else None
        try:
            try:
                self.home.mkdir(parents=True, exist_ok=True)
                self._acquire(wait)
            except OSError as error:
                raise UserError(f"{self.home} cannot be written ({error.strerror}); choose another folder.") from None
            renewing.start()
            yield
        except (KeyboardInterrupt, Exception):
            if not self.lost:
                raise
        finally:
            self.ended.set()
            if renewing.is_alive():
                renewing.join()
            if before is not None:
                signal.signal(_LOST, before)
            with suppress(OSError, Unavailable):
                self.file.unlink(missing_ok=True)
                for folder in made:
                    folder.rmdir()
        if self.lost:
            raise UserError(f"This command has lost its lease on {self.folder}; leave that to the one that took over.")
