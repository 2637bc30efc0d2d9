"""Tables that stay on their store. The driver lists them, and workers read them."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

from semcomp.errors import UserError
from semcomp.io.cache import cache_folder
from semcomp.io.files import fingerprint
from semcomp.io.formats import Format
from semcomp.io.hashes import LARGE, sha256
from semcomp.io.hub import on_hub
from semcomp.io.paths import Location, RemotePath, as_path
from semcomp_platform.data.tables.faults import capture_logs, log
from semcomp_platform.data.tables.listing import has_wildcard, listing, root_of
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import map_shards

ROW_BYTES = 50
"""What a row is taken to weigh before any is read, to tell whether the work is worth starting Ray for."""

T = TypeVar("T")
R = TypeVar("R")


def stored_tables(source: Location, flag: str) -> RemotePath | None:
    """The file, folder or glob, if it is on a store."""
    if on_hub(source) or not isinstance(path := as_path(source), RemotePath):
        return None
    if not path.exists():
        if not has_wildcard(path.key):
            raise UserError(f"{source} does not exist; check the path given as {flag}.")
        if not path.parents[-1].is_dir() or not any(listing(path)):
            raise UserError(f"No file matches {source}; check the glob given as {flag}.")
    return path


class StoredFiles:
    """Some of the files of `source`, with the sizes and times that they had at first."""

    def __init__(self, cluster: Cluster, source: RemotePath, files: Iterable[RemotePath]) -> None:
        self.cluster, self.source = cluster, source
        self.files = sorted(files, key=lambda file: file.key.split("/"))
        self.stamps = self._stamps()
        self.bytes = sum(size for size, _ in self.stamps)

    def _stamps(self) -> list[tuple[int, int]]:
        found = {self.source: info} if (info := self.source.info()).is_file else root_of(self.source).listing()
        return [(found[file].size, found[file].mtime_ns) if file in found else (0, 0) for file in self.files]

    def require_unchanged(self) -> None:
        """They are read several times, and what was made of two versions would pass for one."""
        for file, then, now in zip(self.files, self.stamps, self._stamps(), strict=True):
            if then != now:
                raise UserError(f"{file} changed while it was being read; begin again, into a new folder.")

    def map(self, work: Callable[[T], R], items: Sequence[T], title: str) -> list[R]:
        """`map_shards`, with the readers' messages logged in the driver."""

        def with_logs(item: T) -> tuple[R, list[tuple[int, str]]]:
            with capture_logs() as said:
                return work(item), said

        results = map_shards(self.cluster, with_logs, items, title, rows=self.bytes // ROW_BYTES)
        for level, message in dict.fromkeys(entry for _, said in results for entry in said):
            log.log(level, message)
        return [result for result, _ in results]

    def digest(self) -> str:
        """That of a copy on a disk. A large source's is remembered for as long as its files are unchanged."""
        note = cache_folder() / "hashes" / f"{fingerprint([list(map(str, self.files)), self.stamps])}.json"
        with suppress(UserError, KeyError):
            return Format().read(note)["digest"]
        hashes = self.map(_hash, self.files, "Hashing")
        self.require_unchanged()
        found = fingerprint([(file.name, sha) for file, sha in zip(self.files, hashes, strict=True)])
        if self.bytes >= LARGE:
            Format().write(note, {"digest": found})
        return found


def _hash(file: RemotePath) -> str:
    try:
        return sha256(file)
    except FileNotFoundError:
        raise UserError(f"{file} was listed, but is not there; give the command again.") from None
