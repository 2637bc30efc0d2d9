"""The public corpora and sets of `catalog.yaml`, and how each is come by."""

from __future__ import annotations

import logging
import shutil
from functools import cache
from pathlib import Path

import yaml
from pydantic import Field

from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.io.atomic import atomic_write
from semcomp.io.cache import cache_folder
from semcomp.io.files import fingerprint
from semcomp.io.hashes import remembered_sha256
from semcomp.io.locks import lock_on
from semcomp_platform.data.sources.directory import data_folder
from semcomp_platform.data.sources.downloads import Download, unpacked
from semcomp_platform.data.sources.mirror import Mirror
from semcomp_platform.data.sources.web import NotDownloaded

FOLDER_FLAG = "give its folder with --source"

log = logging.getLogger(__name__)


class DataSet(Config):
    """
    folder:  its place under `$SEMCOMP_DATA`, and on a mirror
    holds:   a pattern for the names of its own files or folders in there, if it shares that folder
    source:  where a person gets it, and `how` what they do with that
    files:   each one's SHA-256, by the name that its reader knows. They are under `address`
    paths:   where a file is under `address`, if not by that name
    archive: the one download that holds the files; the checksum is then the archive's
    exact:   a mirror's copy serves only if it has that checksum
    also:    the sets that are read with it
    """

    title: str
    folder: str
    size: str
    terms: str
    source: str
    how: str = "unpack {source}"
    holds: str = "*"
    address: str = ""
    archive: str | None = None
    files: dict[str, str] = Field(default_factory=dict)
    paths: dict[str, str] = Field(default_factory=dict)
    exact: bool = False
    also: tuple[str, ...] = ()

    def path(self, name: str) -> str:
        return self.archive or self.paths.get(name, name)

    @property
    def downloads(self) -> dict[str, Download]:
        return {name: Download(f"{self.address}/{self.path(name)}", sha256) for name, sha256 in self.files.items()}

    @property
    def by_hand(self) -> str:
        return f"{self.how.format(source=self.source)} into $SEMCOMP_DATA/{self.folder}"

    def missing(self, otherwise: str = FOLDER_FLAG) -> UserError:
        title = self.title[0].upper() + self.title[1:]
        return UserError(f"{title} is not {nowhere()}; {self.by_hand}, or {otherwise}.")

    def fetch(self, otherwise: str = FOLDER_FLAG) -> dict[str, Path]:
        """Its files by name, from their publisher."""
        if not self.files:
            raise self.missing(otherwise)
        return {name: unpacked(fetched(download, self, otherwise), name) for name, download in self.downloads.items()}

    def fetch_folder(self) -> Path:
        """The same in one folder of the cache, for a reader that takes a folder."""
        if not self.files:
            raise self.missing()
        with lock_on(folder := cache_folder() / "downloads" / fingerprint(self.files) / Path(self.folder).name):
            if not all((folder / name).is_file() for name in self.files):
                files = self.fetch()
                with atomic_write(folder) as draft:
                    for name, file in files.items():
                        (draft / name).parent.mkdir(parents=True, exist_ok=True)
                        shutil.copyfile(file, draft / name)
        return folder


@cache
def catalog() -> dict[str, DataSet]:
    entries = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))
    return {name: DataSet(**entry) for name, entry in entries.items()}


def listed_at(folder: str | None) -> DataSet | None:
    return next((entry for entry in catalog().values() if entry.folder == folder), None)


def nowhere() -> str:
    return "at hand or on the mirror" if Mirror.chosen() else "at hand"


def fetched(download: Download, entry: DataSet | None, otherwise: str = FOLDER_FLAG) -> Path:
    """If it fails, the message says where else the set is had."""
    try:
        return download.fetch("--source")
    except NotDownloaded as error:
        raise (NotDownloaded(error.cause, f"{entry.by_hand}, or {otherwise}") if entry else error) from None


def mirrored(folder: str, refresh: bool = False) -> Path | None:
    """The mirror's copy of a folder, if there is a mirror and it has one."""
    if not (mirror := Mirror.chosen()):
        return None
    new = refresh or not mirror.cached(folder).is_dir()
    if (copy := mirror.fetch(folder, refresh)) and new and (entry := listed_at(folder)) and not entry.archive:
        held = {name: sha256 for name, sha256 in entry.files.items() if (copy / name).is_file()}
        if others := [name for name, sha256 in held.items() if remembered_sha256(copy / name) != sha256]:
            log.warning(f"The mirror's copy of {entry.title} is not its publisher's, in {', '.join(others)}.")
    return copy


def find_folder(folder: str) -> Path | None:
    """Under `$SEMCOMP_DATA`, or else from the mirror."""
    return data_folder(folder) or mirrored(folder)
