"""Files from their publishers, checked and kept in the cache."""

import logging
import tarfile
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from semcomp.io.atomic import atomic_write
from semcomp.io.cache import cache_folder
from semcomp.io.hashes import remembered_sha256
from semcomp_platform.data.sources.mirror import Mirror
from semcomp_platform.data.sources.web import NotDownloaded, download

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Download:
    """A file at its publisher's address."""

    url: str
    sha256: str

    @property
    def cached(self) -> Path:
        return cache_folder() / "downloads" / self.sha256[:12] / self.url.rpartition("/")[2]

    def fetch(self, flag: str) -> Path:
        """The checked copy in the cache. `flag` is how a user supplies the file by hand.

        With a mirror, that is asked for a file with this checksum, and the publisher is not.
        """
        url, target, remedy = self.url, self.cached, f"fetch it yourself and pass it as {flag}"
        with suppress(OSError):
            if remembered_sha256(target) == self.sha256:
                return target
        if mirror := Mirror.chosen():
            if not (paths := [path for path, sha256 in mirror.checksums().items() if sha256 == self.sha256]):
                raise NotDownloaded(f"The mirror {mirror.url} has no copy of {url}", remedy)
            url = mirror.address(paths[0])
        log.info(f"Downloading {url}")
        return download(url, self.sha256, target, remedy)


def unpacked(file: Path, name: str) -> Path:
    """If a download is an archive and `name` is not, its member whose path ends so, which is written beside it."""
    if file.name == name or not file.name.endswith((".zip", ".tar.gz")):
        return file
    with atomic_write(target := file.parent / name) as draft:
        if file.suffix == ".zip":
            with zipfile.ZipFile(file) as zipped:
                draft.write_bytes(zipped.read(_member(zipped.namelist(), name)))
        else:
            with tarfile.open(file) as archive:
                draft.write_bytes(archive.extractfile(_member(archive.getnames(), name)).read())  # type: ignore[union-attr]
    return target


def _member(members: list[str], name: str) -> str:
    return min((member for member in members if f"/{member}".endswith(f"/{name}")), key=len)
