"""Reading users' text files, and writing ours so that none is ever seen half-written."""

import codecs
import gzip
import hashlib
import io
import json
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from semcomp.errors import UserError, check_version

MAX_LINE = 1 << 22
"""The most characters on one line of a text file."""

Readable = Path | zipfile.Path


def suffix_of(path: Readable) -> str:
    """The lower-case suffix that tells a file's format, looking through `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def _open(path: Readable) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as stream:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if path.name.lower().endswith(".gz") else stream
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"{path} cannot be read ({cause}); check the path and that the file is whole.") from None


def read_lines(
    path: Readable, encoding: str = "utf-8", remedy: str = "name its encoding with --encoding"
) -> Iterator[str]:
    """The lines of a plain or gzipped file, each ending in `\\n` whatever it ended in, without a byte-order mark."""
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise UserError(f"There is no encoding {encoding!r}; give --encoding one such as cp1252 or utf-16.") from None
    number = 0
    with _open(path) as stream:
        # Bytes that do not decode become lone surrogates, which lets the error name their line.
        text = io.TextIOWrapper(stream, encoding, errors="surrogateescape")
        try:
            while line := text.readline(MAX_LINE + 1):
                if len(line) > MAX_LINE:
                    raise UserError(f"{path}, line {number + 1}, is over {MAX_LINE:,} characters long; split it.")
                if "\0" in line:
                    raise UserError(f"{path}, line {number + 1}, has a NUL character; remove it, or {remedy}.")
                line.encode()
                number += 1
                yield line.removeprefix("\ufeff")
        except UnicodeError:
            raise UserError(f"{path}, line {number + 1}, is not {encoding} text; {remedy}.") from None


@contextmanager
def published(target: Path) -> Iterator[Path]:
    """A hidden path beside `target` to write a file or folder at; it becomes `target` only if the block ends well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.draft")
    try:
        yield draft
        for file in [draft] if draft.is_file() else filter(Path.is_file, draft.rglob("*")):
            with file.open("rb") as stream:
                os.fsync(stream.fileno())
        if draft.is_dir() and target.is_dir():
            old = target.rename(draft.with_suffix(".old"))
            draft.rename(target)
            shutil.rmtree(old)
        else:
            draft.replace(target)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        else:
            draft.unlink(missing_ok=True)


def digest(paths: Iterable[Path]) -> str:
    """A hash of the files' names and contents."""
    hashes = []
    for path in sorted(paths):
        try:
            with path.open("rb") as stream:
                hashes.append((path.name, hashlib.file_digest(stream, "sha256").hexdigest()))
        except OSError as error:
            raise UserError(f"{path} cannot be read ({error.strerror}); check the path and its permissions.") from None
    return fingerprint(hashes)


def fingerprint(value: object) -> str:
    """A hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def write_json(path: Path, value: object) -> None:
    with published(path) as draft:
        draft.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(f"{path} is missing or damaged ({error}); restore it from a whole copy.") from None


def read_versioned(path: Path, supported: int) -> dict[str, Any]:
    """A JSON object of ours, once its `format_version` is known to be readable."""
    value = read_json(path)
    check_version(value.get("format_version") if isinstance(value, dict) else None, supported, path)
    return value
