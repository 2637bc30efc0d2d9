"""Reading users' text files, and reading and writing our JSON."""

import codecs
import gzip
import hashlib
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import PurePath
from typing import IO, Any, cast

from semcomp.errors import UserError
from semcomp.io.atomic import atomic_write
from semcomp.io.encodings import is_utf8, likely_encoding, marked_encoding
from semcomp.io.hashes import remembered_sha256
from semcomp.io.paths import AnyPath

MAX_LINE = 1 << 22
"""The most characters on one line of a text file."""

TOO_LONG = f"is over {MAX_LINE:,} characters long; split it."
NAME_ENCODING = "name its encoding with --encoding"
_SAMPLE_LINES = 200
_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd"}
_UNDECODED = re.compile("[\ud800-\udfff]")

Readable = AnyPath | zipfile.Path


def compression_of(path: Readable | PurePath) -> str | None:
    return _COMPRESSIONS.get(PurePath(path.name.lower()).suffix)


def suffix_of(path: Readable | PurePath) -> str:
    """The lower-case suffix that tells a file's format, looking through `.gz` and `.zst`."""
    name = PurePath(path.name.lower())
    return PurePath(name.stem).suffix if compression_of(path) else name.suffix


@contextmanager
def _open(path: Readable, raw: bool = False) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as stream:
            if raw or not (compression := compression_of(path)):
                yield stream
            elif compression == "gzip":
                yield cast(IO[bytes], gzip.GzipFile(fileobj=stream))
            else:
                import pyarrow as pa

                # Arrow's stream notices a file that is cut short, which zstandard's does not.
                yield io.BufferedReader(pa.CompressedInputStream(stream, compression))
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"{path} cannot be read ({cause}); check the path and that the file is whole.") from None


def first_bytes(path: Readable, count: int, raw: bool = False) -> bytes:
    """Decompressed, unless `raw`."""
    with _open(path, raw) as stream:
        return stream.read(count)


def codec_name(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name
    except LookupError:
        raise UserError(f"There is no encoding {encoding!r}; give --encoding one such as cp1252 or utf-16.") from None


def _misread(path: Readable, line: int, encoding: str, likely: str | None, remedy: str) -> UserError:
    if likely and remedy == NAME_ENCODING:
        remedy = f"give --encoding {likely}" + ("" if likely == "utf-8" else ", or save it as UTF-8")
    looks = f", and looks like {likely.upper() if likely.startswith('utf') else likely}" if likely else ""
    return UserError(f"{path}, line {line}, is not {encoding} text{looks}; {remedy}.")


def undecodable(
    path: Readable, line: int, texts: Iterable[str], encoding: str, remedy: str = NAME_ENCODING
) -> UserError:
    """The refusal of a line that did not decode. The likely encoding is that of `texts`, which are some of the file."""
    sample = [text for text in texts if not text.isascii()]
    if codec_name(encoding).startswith("utf-8") and 2 * sum(map(is_decoded, sample)) >= len(sample):
        return UserError(f"{path}, line {line}, is not {encoding} text, though other lines are; mend it.")
    likely = likely_encoding("".join(sample).encode(encoding, "surrogateescape"))
    return _misread(path, line, encoding, likely, remedy)


@contextmanager
def open_text(path: Readable, encoding: str = "utf-8", remedy: str = NAME_ENCODING) -> Iterator[IO[str]]:
    """A plain or compressed file. Bytes that do not decode become lone surrogates, for `is_decoded` to find."""
    codec = codec_name(encoding)
    try:
        with _open(path) as stream:
            buffered = io.BufferedReader(cast(Any, stream))
            if (marked := marked_encoding(buffered.peek(8))) and not codec.startswith(marked):
                raise _misread(path, 1, encoding, marked, remedy)
            yield io.TextIOWrapper(buffered, encoding, errors="surrogateescape")
    except UnicodeError:
        raise UserError(f"{path} is not {encoding} text; {remedy}.") from None


def is_decoded(text: str) -> bool:
    return text.isascii() or not _UNDECODED.search(text)


def flaw(text: str, encoding: str, remedy: str = NAME_ENCODING) -> str | None:
    """Why a line from `raw_lines` is no text, as the end of a sentence about it."""
    if len(text) > MAX_LINE:
        return TOO_LONG
    if "\0" in text:
        return f"has a NUL character; remove it, or {remedy}."
    return None if is_decoded(text) else f"is not {encoding} text; {remedy}."


def raw_lines(path: Readable, encoding: str = "utf-8", remedy: str = NAME_ENCODING) -> Iterator[str]:
    """The lines of a plain or compressed file, each ending in `\\n` whatever it ended in, without a byte-order mark.

    Bytes that do not decode become lone surrogates, and a line that is too long is cut just past the limit.
    """
    number = 0
    with open_text(path, encoding, remedy) as text:
        try:
            while line := (rest := text.readline(MAX_LINE + 2)):
                number += 1
                yield line.removeprefix("\ufeff")
                while rest and rest[-1] != "\n":
                    rest = text.readline(MAX_LINE)
        except UnicodeError:
            raise UserError(f"{path}, line {number + 1}, is not {encoding} text; {remedy}.") from None


def decoded_lines(path: Readable, encoding: str = "utf-8", remedy: str = NAME_ENCODING) -> Iterator[str]:
    """`raw_lines`, ending in an error at the first that does not decode.

    A code page decodes nearly anything, so the end of the file is an error too if all of it was UTF-8.
    """
    lines, accented, first = raw_lines(path, encoding, remedy), "", 0
    all_utf8 = remedy == NAME_ENCODING and codec_name(encoding).startswith(("cp125", "iso8859", "mac-"))
    for number, line in enumerate(lines, 1):
        if not line.isascii() and len(line) <= MAX_LINE:
            if not is_decoded(line):
                following = (one for one in islice(lines, _SAMPLE_LINES) if len(one) < MAX_LINE // _SAMPLE_LINES)
                raise undecodable(path, number, chain([accented, line], following), encoding, remedy)
            accented, first = line, first or number
            all_utf8 = all_utf8 and is_utf8(line.encode(encoding))
        yield line
    if first and all_utf8:
        raise _misread(path, first, encoding, "utf-8", remedy)


def read_lines(
    path: Readable, encoding: str = "utf-8", remedy: str = NAME_ENCODING, nul: bool = False
) -> Iterator[str]:
    """`decoded_lines`, ending in an error at the first with a flaw. With `nul`, a NUL is a character like any other."""
    for number, line in enumerate(decoded_lines(path, encoding, remedy), 1):
        if len(line) > MAX_LINE or (not nul and "\0" in line):
            raise UserError(f"{path}, line {number}, {flaw(line, encoding, remedy)}")
        yield line


def has_more_lines(path: Readable, most: int) -> bool:
    """By its line feeds, far sooner than reading would tell. Counting ends at a line that reading will refuse."""
    with _open(path) as stream:
        while most >= 0 and (found := stream.read(4 * MAX_LINE).count(b"\n")):
            most -= found
    return most < 0


def digest(paths: Iterable[AnyPath]) -> str:
    """A hash of the files' names and contents."""
    hashes = []
    for path in sorted(paths):
        try:
            hashes.append((path.name, remembered_sha256(path)))
        except OSError as error:
            raise UserError(f"{path} cannot be read ({error.strerror}); check the path and its permissions.") from None
    return fingerprint(hashes)


def fingerprint(value: object) -> str:
    """A hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def write_json(path: AnyPath, value: object) -> None:
    with atomic_write(path) as draft:
        draft.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def read_json(path: AnyPath) -> Any:
    try:
        return json.loads(path.read_bytes())
    except UserError:
        raise
    except (OSError, ValueError) as error:
        raise UserError(f"{path} is missing or damaged ({error}); restore it from a whole copy.") from None
