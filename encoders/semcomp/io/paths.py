"""Paths on object stores, with as much of `pathlib.Path`'s interface as semcomp uses."""

from __future__ import annotations

import errno
import hashlib
import logging
import posixpath
import re
import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from io import SEEK_CUR, SEEK_END, SEEK_SET, BufferedReader, BytesIO, RawIOBase
from os import PathLike, fspath
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, TypeVar

from semcomp.errors import Unavailable, UserError
from semcomp.io.scratch import scratch_folder

if TYPE_CHECKING:
    from pyarrow import fs

PATIENCE = 60
"""For how many seconds a store that fails is tried again."""

CONFIG = "config.json"
STAGED = ".staged-"
"""Starts the name of a folder that holds a new model, inside that of the one which it replaces on a store."""

_URI = re.compile(r"([a-z][a-z0-9+]+://[^/?]*)([^?]*)(\?.*)?", re.IGNORECASE | re.DOTALL)
_NOT_RETRIED = re.compile(
    "ACCESS_DENIED|NO_SUCH_BUCKET|INVALID_ACCESS_KEY|SIGNATURE_DOES_NOT|PERMISSION_DENIED|status 40[013]"
    "|(?i:bucket '[^']*' not found|(bucket|container) does not exist|invalid ?bucket ?name|bucket is not valid)"
)
_BLOCK = 1 << 23
_FIRST_BLOCK = 1 << 16

T = TypeVar("T")

log = logging.getLogger(__name__)


@cache
def _filesystem(root: str) -> tuple[fs.FileSystem, str]:
    import pyarrow as pa
    from pyarrow import fs

    try:
        return fs.FileSystem.from_uri(root)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise UserError(f"{root} is no store that pyarrow knows ({error}); write one as s3://bucket/folder.") from None


@dataclass(frozen=True, order=True)
class RemotePath:
    """An object or a folder of them. An object is written whole or not at all, and a folder is only a prefix.

    `root` is the scheme and bucket, `key` starts with a slash, and `options` is the URI's query.
    """

    root: str
    key: str
    options: str = ""

    def __str__(self) -> str:
        return self.root + self.key + self.options

    def __truediv__(self, name: str | PurePosixPath | Path) -> RemotePath:
        return replace(self, key="/" + posixpath.normpath(f"{self.key}/{name}").lstrip("/"))

    @property
    def name(self) -> str:
        return posixpath.basename(self.key)

    @property
    def parent(self) -> RemotePath:
        return self / ".."

    @property
    def parents(self) -> list[RemotePath]:
        return [replace(self, key=str(key)) for key in PurePosixPath(self.key).parents]

    def with_name(self, name: str) -> RemotePath:
        if not self.name:
            raise UserError(f"{self} is a whole bucket; give a folder inside it.")
        return self.parent / name

    def relative_to(self, folder: Any) -> PurePosixPath:
        return PurePosixPath(self.key).relative_to(folder.key)

    def call(self, operation: Callable[[fs.FileSystem, str], T]) -> T:
        """`operation` on the file system and this path in it, tried until the store answers."""

        def attempt() -> T:
            filesystem, base = _filesystem(f"{self.root}/{self.options}")
            return operation(filesystem, base.rstrip("/") + self.key.rstrip("/"))

        deadline = None
        while True:
            try:
                # Ctrl-C inside a write would close the stream, and so publish half an object.
                with ThreadPoolExecutor(1) as aside:
                    return aside.submit(attempt).result()
            except OSError as error:
                if isinstance(error, FileNotFoundError) or error.errno in (errno.ENOSPC, errno.EDQUOT):
                    raise
                cause = " ".join(str(error).split())[-200:]
                if _NOT_RETRIED.search(str(error)):
                    raise Unavailable(f"{self} was refused ({cause}); check the bucket and the credentials.") from None
                if deadline is None:
                    log.warning(f"{self.root} does not answer; trying again for {PATIENCE} seconds.")
                    deadline = time.monotonic() + PATIENCE
                if time.monotonic() > deadline:
                    raise Unavailable(
                        f"{self} stayed out of reach ({cause}); check the store, and try again."
                    ) from None
                time.sleep(1)

    def info(self) -> fs.FileInfo:
        return self.call(lambda filesystem, path: filesystem.get_file_info(path))

    def exists(self) -> bool:
        from pyarrow import fs

        return self.info().type != fs.FileType.NotFound

    def is_file(self) -> bool:
        return self.info().is_file

    def is_dir(self) -> bool:
        from pyarrow import fs

        return self.info().type == fs.FileType.Directory

    def listing(self, recursive: bool = True) -> dict[RemotePath, fs.FileInfo]:
        from pyarrow import fs

        def entries(filesystem: fs.FileSystem, path: str) -> dict[RemotePath, fs.FileInfo]:
            found = filesystem.get_file_info(fs.FileSelector(path, allow_not_found=True, recursive=recursive))
            if any(".." in info.path.split("/") for info in found):
                raise UserError(f"{self} holds an object with '..' in its name; rename it.")
            return {self / info.path[len(path) :]: info for info in found}

        return self.call(entries)

    def iterdir(self) -> Iterator[RemotePath]:
        return iter(self.listing(recursive=False))

    def glob(self, pattern: str) -> Iterator[RemotePath]:
        return (entry for entry in self.iterdir() if fnmatchcase(entry.name, pattern))

    def read_bytes(self) -> bytes:
        return self.call(lambda filesystem, path: filesystem.open_input_file(path).read())

    def open(self, mode: str, buffering: int = _BLOCK) -> BufferedReader:
        """For reading, a range of bytes at a time."""
        return BufferedReader(_Ranges(self), buffering)

    def _write(self, source: Callable[[], Any]) -> None:
        def write(filesystem: fs.FileSystem, path: str) -> None:
            with source() as data, filesystem.open_output_stream(path, compression=None) as stream:
                shutil.copyfileobj(data, stream, _BLOCK)

        self.call(write)

    def write_bytes(self, data: bytes) -> None:
        self._write(lambda: BytesIO(data))

    def upload(self, source: Path) -> None:
        self._write(lambda: source.open("rb"))

    def download(self, target: Path) -> None:
        """Copy the object, or the folder, to `target`."""

        def copy(source: RemotePath, file: Path) -> None:
            def read(filesystem: fs.FileSystem, path: str) -> None:
                with filesystem.open_input_file(path) as stream, file.open("wb") as out:
                    shutil.copyfileobj(stream, out, _BLOCK)

            file.parent.mkdir(parents=True, exist_ok=True)
            source.call(read)

        if not self.is_dir():
            return copy(self, target)
        target.mkdir(parents=True)
        for source in sizes(whole := whole_version(self)[0]):
            if not (name := source.relative_to(whole)).parts[0].startswith(STAGED):
                copy(source, target / name)

    def copy_from(self, source: RemotePath) -> None:
        """Within one store, which does the copying."""
        origin = source.call(lambda _, path: path)
        self.call(lambda filesystem, path: filesystem.copy_file(origin, path))

    def mkdir(self, parents: bool = False, exist_ok: bool = False) -> None:
        pass

    def unlink(self, missing_ok: bool = True) -> None:
        with suppress(FileNotFoundError):
            self.call(lambda filesystem, path: filesystem.delete_file(path))


class _Ranges(RawIOBase):
    """Each read is one request, and is tried again by itself. The first are short, for many readers want no more."""

    def __init__(self, path: RemotePath) -> None:
        self.path, self.position = path, 0
        self.file = path.call(lambda filesystem, name: filesystem.open_input_file(name))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = SEEK_SET) -> int:
        self.position = offset + {SEEK_SET: 0, SEEK_CUR: self.position, SEEK_END: self.file.size()}[whence]
        return self.position

    def readinto(self, buffer: Any) -> int:
        if (count := min(len(buffer), max(_FIRST_BLOCK, self.position), self.file.size() - self.position)) <= 0:
            return 0
        data = self.path.call(lambda *_: self.file.read_at(count, self.position))
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)


AnyPath = Path | RemotePath
Location = str | PathLike[str] | RemotePath
"""A path or a URI, as a caller may give it."""


def is_uri(value: object) -> bool:
    return isinstance(value, str) and bool(_URI.fullmatch(value))


def as_path(value: Location) -> AnyPath:
    """A URI as a `RemotePath`, and anything else as an absolute path."""
    if isinstance(value, RemotePath):
        return value
    if not (parts := _URI.fullmatch(value := fspath(value))):
        return Path(value).expanduser().resolve()
    root, key, options = parts.groups("")
    if root.lower() in ("file://", "file://localhost"):
        from pyarrow import fs

        return Path(fs.FileSystem.from_uri(value)[1]).resolve()
    if re.search("//.*:.*@", root):
        raise UserError("A URI holds a secret key, which runs would record; set it as AWS_SECRET_ACCESS_KEY instead.")
    return RemotePath(root, "/", options) / key


def sizes(folder: AnyPath) -> dict[Any, int]:
    """The size of each file under the folder, at any depth."""
    if isinstance(folder, RemotePath):
        return {file: info.size for file, info in folder.listing().items() if info.is_file}
    return {file: file.stat().st_size for file in folder.rglob("*") if file.is_file()}


def remove_folder(folder: AnyPath) -> None:
    if isinstance(folder, Path):
        shutil.rmtree(folder, ignore_errors=True)
    elif folder.is_dir():
        with suppress(FileNotFoundError):
            folder.call(lambda filesystem, path: filesystem.delete_dir(path))


def staged(folder: RemotePath, config: bytes) -> RemotePath:
    return folder / f"{STAGED}{hashlib.sha256(config).hexdigest()[:16]}"


def whole_version(folder: AnyPath) -> tuple[AnyPath, object]:
    """Where the files that go with a model's `config.json` are whole, and a stamp that changes when it is replaced."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if isinstance(folder, Path):
            stat = (folder / CONFIG).stat()
            return folder, (stat.st_ino, stat.st_ctime_ns)
        if (info := (folder / CONFIG).info()).is_file:
            new = staged(folder, config := (folder / CONFIG).read_bytes())
            return new if (new / CONFIG).is_file() else folder, (config, info.mtime_ns)
    return folder, None


@contextmanager
def snapshot(source: AnyPath) -> Iterator[Path]:
    """A private copy of a folder, or of a store's object. That of a model is of one version, whoever is saving."""
    with scratch_folder() as folder:
        copy = folder / (source.name or "bucket")
        while True:
            before = whole_version(source)
            try:
                if isinstance(source, RemotePath):
                    source.download(copy)
                else:
                    shutil.copytree(source, copy)
            except OSError:
                if whole_version(source) == before:
                    raise
            else:
                if whole_version(source) == before:
                    break
            remove_folder(copy)
        yield copy


def local_copy(source: AnyPath) -> AbstractContextManager[Path]:
    """The file or folder on this machine's disk, for as long as the block lasts."""
    return nullcontext(source) if isinstance(source, Path) else snapshot(source)
