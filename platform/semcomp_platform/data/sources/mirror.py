"""`$SEMCOMP_MIRROR`: a web server with the layout of `$SEMCOMP_DATA`, and the output of `sha256sum` at its top."""

from __future__ import annotations

import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from semcomp.errors import UserError
from semcomp.io.atomic import atomic_write, remove_drafts
from semcomp.io.cache import cache_folder
from semcomp.io.files import fingerprint
from semcomp.io.hashes import remembered_sha256
from semcomp.io.locks import lock_on
from semcomp.io.paths import sizes
from semcomp.io.scratch import scratch_folder
from semcomp_platform.data.sources.web import download

CHECKSUMS = "SHA256SUMS"
_LINE = re.compile(r"([0-9a-fA-F]{64}) [ *]([^\\\x00-\x1f]+)")
_REMEDY = "check the mirror, or unset $SEMCOMP_MIRROR"

log = logging.getLogger(__name__)


def read_checksums(data: bytes, shown: object) -> dict[PurePosixPath, str]:
    found = {}
    for number, line in enumerate(data.decode("utf-8-sig", "replace").splitlines(), 1):
        match = _LINE.fullmatch(line)
        if match and (path := PurePosixPath(match[2])).parts and not path.is_absolute() and ".." not in path.parts:
            found[path] = match[1].lower()
        elif line.strip():
            raise UserError(f"{shown}, line {number}, is not a SHA-256 and a path below it; write it with sha256sum.")
    return found


@dataclass(frozen=True)
class Mirror:
    url: str

    @classmethod
    def chosen(cls) -> Mirror | None:
        if not (url := os.environ.get("SEMCOMP_MIRROR", "").strip()):
            return None
        if not re.fullmatch(r"https?://[^/@?#\s]+(/[^?#]*)?", url):
            raise UserError(
                "$SEMCOMP_MIRROR is not a plain http or https address; give a folder or a store as $SEMCOMP_DATA, "
                "and keep a password in ~/.netrc."
            )
        return cls(url.rstrip("/"))

    def checksums(self) -> dict[PurePosixPath, str]:
        with scratch_folder() as scratch:
            url = f"{self.url}/{CHECKSUMS}"
            return read_checksums(download(url, None, scratch / CHECKSUMS, _REMEDY).read_bytes(), url)

    def address(self, path: PurePosixPath) -> str:
        return f"{self.url}/{quote(str(path))}"

    def cached(self, folder: str) -> Path:
        """Each mirror's copies are kept apart, for one may hold a part of a set."""
        return cache_folder() / "mirrors" / fingerprint([self.url, folder]) / PurePosixPath(folder).name

    def fetch(self, folder: str, refresh: bool = False) -> Path | None:
        """The folder's copy, or None if the mirror has none. One in the cache is checked only with `refresh`."""
        with lock_on(copy := self.cached(folder)):
            if copy.is_dir() and not refresh:
                return copy
            checksums = self.checksums()
            listed = {path: checksums[path] for path in checksums if PurePosixPath(folder) in path.parents}
            wanted = {copy / path.relative_to(folder): sha256 for path, sha256 in listed.items()}
            if wanted and wanted != {file: remembered_sha256(file) for file in sizes(copy)}:
                log.info(f"Downloading {self.url}/{folder}")
                remove_drafts(copy)
                with atomic_write(copy) as draft:
                    for path, sha256 in listed.items():
                        download(self.address(path), sha256, draft / path.relative_to(folder), _REMEDY)
        return copy if copy.is_dir() else None
