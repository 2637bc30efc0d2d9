"""Where corpora and word vectors are found: under `$SEMCOMP_DATA`, on a store, or downloaded into the cache."""

import logging
import os
import sys
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from semcomp.errors import UserError
from semcomp.files import fingerprint
from semcomp.publish import published
from semcomp.storage import Location, Place, Stored, place, remove_folder

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("SEMCOMP_CACHE") or user_cache_path("semcomp")).expanduser().resolve()


def data_folder(name: str) -> Path | None:
    """`$SEMCOMP_DATA/name`, if it is there."""
    root = os.environ.get("SEMCOMP_DATA")
    return existing(folder, "$SEMCOMP_DATA") if root and (folder := place(root) / name).is_dir() else None


def existing(path: Location, flag: str) -> Path:
    """A source, on this machine's disk. One on a store is copied into the cache, and again whenever it changes."""
    if not (found := place(path)).exists():
        raise UserError(f"{path} does not exist; check the path given as {flag}.")
    return _mirrored(found) if isinstance(found, Stored) else found


def _mirrored(source: Stored) -> Path:
    files = source.listing() if source.is_dir() else {source: source.info()}
    state = fingerprint(sorted((file.key, info.size, info.mtime_ns) for file, info in files.items() if info.is_file))
    versions = cache_folder() / "stores" / fingerprint(str(source))
    with lock_on(versions):
        if not (versions / state).exists():
            log.info(f"Copying {source}")
            remove_folder(versions)
            with published(versions / state) as draft:
                source.download(draft / (source.name or "bucket"))
    return versions / state / (source.name or "bucket")


def lock_on(folder: Place) -> FileLock:
    """The lock that writers of `folder` on this machine share. It dies with its holder."""
    (locks := cache_folder() / "locks").mkdir(parents=True, exist_ok=True)
    return FileLock(locks / fingerprint(str(folder)))


def claimed(folder: Place) -> AbstractContextManager:
    try:
        return lock_on(folder).acquire(timeout=0)
    except Timeout:
        raise UserError(f"Another command is writing to {folder}; wait for it, or choose another folder.") from None


@dataclass(frozen=True)
class Download:
    """A file at its publisher's address."""

    url: str
    sha256: str

    def fetch(self, flag: str) -> Path:
        """The checked copy in the cache. `flag` is how a user supplies the file by hand."""
        import pooch

        pooch.get_logger().setLevel(logging.ERROR)
        target = cache_folder() / "downloads" / self.sha256[:12] / self.url.rpartition("/")[2]
        if not target.exists():
            log.info(f"Downloading {self.url}")
        try:
            pooch.retrieve(self.url, self.sha256, target.name, target.parent, progressbar=sys.stderr.isatty())
        except OSError as error:
            raise UserError(
                f"{self.url} could not be downloaded ({type(error).__name__}); fetch it yourself and pass it as {flag}."
            ) from None
        except ValueError:
            raise UserError(
                f"The download of {self.url} does not match its checksum; try again, or pass a good copy as {flag}."
            ) from None
        return target


GLOVE = Download(
    "https://nlp.stanford.edu/data/glove.840B.300d.zip",
    "c06db255e65095393609f19a4cfca20bf3a71e20cc53e892aafa490347e3849f",
)


def find_vectors(choice: str) -> Path | None:
    """The file that a recipe's `vectors` means: a path, `glove`, `none`, or `auto` for whatever is at hand."""
    if choice == "none":
        return None
    if choice not in ("auto", "glove"):
        return existing(choice, "--vectors")
    folder = data_folder("vectors")
    files = sorted(folder.iterdir()) if folder else []
    files = [file for file in files if file.suffix in (".txt", ".vec", ".gz", ".zip") and file.name[0] != "."]
    if glove := [file for file in files if file.name.startswith("glove.840B")]:
        return glove[0]
    if choice == "glove":
        return GLOVE.fetch("--vectors")
    if len(files) > 1:
        raise UserError(f"{folder} holds {len(files)} files of word vectors; choose one with --vectors.")
    return files[0] if files else None
