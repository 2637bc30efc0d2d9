"""The folder for what can be made or fetched again."""

import logging
import os
import stat
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

_WITH_TEXT = ("frames", "hashes", "hub", "mirrors", "shards", "stores", "vectors")
"""The cache's folders that may hold a user's text."""
_FOLDERS = {*_WITH_TEXT, "downloads", "locks", "numba", "triton"}

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    """`$SEMCOMP_CACHE` or the user's cache folder, closed to other users; failing that, a temporary folder."""
    chosen = os.environ.get("SEMCOMP_CACHE")
    folder = Path(chosen or user_cache_path("semcomp")).expanduser().resolve()
    if (is_writable(folder) and _closed(folder)) or not (spare := _spare_folder()):
        return folder
    if chosen:
        _warn_once(f"$SEMCOMP_CACHE, {folder}, cannot be written or closed to others, so the cache is in {spare}.")
    return spare


def _closed(folder: Path) -> bool:
    """Make it its owner's alone. One that holds other things, as /tmp may, keeps its mode, and its parts are closed."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if (status := folder.stat()).st_mode & 0o077:
            is_ours = status.st_uid == os.getuid() and not status.st_mode & stat.S_ISVTX
            for part in (
                [folder] if is_ours and set(os.listdir(folder)) <= _FOLDERS else map(folder.joinpath, _WITH_TEXT)
            ):
                part.mkdir(0o700, exist_ok=True)
                part.chmod(0o700)
    except OSError:
        return False
    return True


def is_writable(folder: Path) -> bool:
    """Whether files can be made in the folder, which need not exist yet."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)


def is_private(folder: Path) -> bool:
    """Whether it is a real folder that only this user can have written to."""
    status = folder.lstat()
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o022


def _spare_folder() -> Path | None:
    """Anyone can guess its name, and compiled code is loaded from it, so one that another user made is not used."""
    with suppress(OSError):
        (folder := Path(tempfile.gettempdir()).resolve() / f"semcomp-cache-{os.getuid()}").mkdir(0o700, exist_ok=True)
        if is_private(folder) and _closed(folder):
            return folder
    return None


@cache
def _warn_once(message: str) -> None:
    log.warning(message)
