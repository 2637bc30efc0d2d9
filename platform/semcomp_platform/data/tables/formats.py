"""A table's format is told by its suffix. Its first bytes serve only to word the refusal of a wrong one."""

import re
from typing import NamedTuple

from semcomp.errors import UserError
from semcomp.io.files import Readable, compression_of, first_bytes, suffix_of

DELIMITED = (".csv", ".tsv", ".tab", ".txt")
JSON_LINES = (".jsonl", ".ndjson")
JSON = (*JSON_LINES, ".json")
PARQUET = (".parquet", ".pq")
EXCEL = (".xlsx", ".xlsm")
SUFFIXES = frozenset(DELIMITED + JSON + PARQUET + EXCEL)

SAVE_AS = "save it as .csv, .tsv, .jsonl, .json, .xlsx or .parquet"
_HEAD = 8192


class _Kind(NamedTuple):
    start: bytes
    name: str
    remedy: str
    suffixes: tuple[str, ...] = ()


_COMPRESSED = {
    "gzip": _Kind(rb"\x1f\x8b", "gzipped", "add .gz to its name"),
    "zstd": _Kind(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", "compressed with zstd", "add .zst to its name"),
}
_BINARY = (
    *_COMPRESSED.values(),
    _Kind(rb"PAR1\x15", "a Parquet file", "end its name in .parquet", PARQUET),
    _Kind(rb"PK\x03\x04.*mimetypeapplication/vnd\.oasis", "an OpenDocument file", "save it as .xlsx or .csv"),
    _Kind(
        rb"PK\x03\x04.{26}(?:\[Content_Types]|_rels/|docProps/|xl/)",
        "an Excel workbook",
        "end its name in .xlsx",
        EXCEL,
    ),
    _Kind(rb"PK\x03\x04", "a zip archive", "unpack it", EXCEL),
    _Kind(rb"\xd0\xcf\x11\xe0", "an Excel 97 workbook, or one with a password", "save it as .xlsx, with no password"),
    _Kind(rb"BZh\d1AY&SY|\xfd7zXZ\0|7z\xbc\xaf", "compressed with bzip2, xz or 7-Zip", "unpack it"),
    _Kind(rb".{257}ustar[\0 ][0 ][0\0]", "a tar archive", "unpack it"),
    _Kind(rb"ARROW1\0|\xff\xff\xff\xff", "an Arrow file", "save it as .parquet"),
    _Kind(rb"SQLite format 3\0", "an SQLite database", SAVE_AS),
    _Kind(rb"%PDF-\d", "a PDF", SAVE_AS),
    _Kind(rb"version https://git-lfs", "a Git LFS pointer to a file", "fetch that with git lfs pull"),
)
_FASTTEXT = _Kind(rb"(?:[^\r\n{\[]* )?__label__[^\s,;]+\s", "in fastText's format", "end its name in .txt", (".txt",))
_TEXT = (
    _FASTTEXT,
    _Kind(rb"(?i:<!doctype html|<html)", "a web page", "download the table itself"),
    _Kind(rb'\[\s*\{\s*"', "a JSON array", "end its name in .json", (".json",)),
    _Kind(rb'\{ *"[^"\n]*" *:', "JSON lines", "end its name in .jsonl", JSON),
    _Kind(rb'\{ *\r?\n\s*"', "JSON that is indented", "write an array of objects, or one object on each line"),
    _Kind(rb"[^\0{\[\n]*\t[^\0{\n]*[\r\n]", "tab-separated text", "end its name in .tsv", DELIMITED),
    _Kind(rb"[^\0{\[\n]*[,;][^\0{\n]*[\r\n]", "comma-separated text", "end its name in .csv", DELIMITED),
)


def _kind(head: bytes, kinds: tuple[_Kind, ...]) -> _Kind | None:
    return next((kind for kind in kinds if re.match(kind.start, head, re.DOTALL)), None)


def _refusal(path: Readable, kind: _Kind) -> UserError:
    return UserError(f"{path} is {kind.name}; {kind.remedy}.")


def _head(path: Readable) -> bytes:
    """The first bytes, decompressed as the name says."""
    head, compression = first_bytes(path, _HEAD, raw=True), compression_of(path)
    found = _kind(head, tuple(_COMPRESSED.values()))
    # Writers of Parquet put the compression of its pages in the name.
    if not compression or not head or (suffix_of(path) in PARQUET and not found):
        return head
    if found != _COMPRESSED[compression]:
        actual = found.name if found else "not compressed"
        raise UserError(f"{path} is named as {compression}, but is {actual}; mend the end of its name.")
    if suffix_of(path) in PARQUET + EXCEL:
        raise UserError(f"{path} is {found.name}, and only a table of text may be; unpack it.")
    return first_bytes(path, _HEAD)


def require_text(path: Readable) -> None:
    if kind := _kind(_head(path), _BINARY):
        raise _refusal(path, kind)


def _kind_of(head: bytes) -> _Kind | None:
    return _kind(head, _BINARY) or _kind(head.removeprefix(b"\xef\xbb\xbf").lstrip(), _TEXT)


def is_fasttext(path: Readable) -> bool:
    """That format has no suffix of its own."""
    return suffix_of(path) == ".txt" and _kind_of(_head(path)) == _FASTTEXT


def holds_rows(path: Readable) -> bool:
    """Of a file in a folder of tables, where a .txt or a .json is more often a note or a config."""
    if (suffix := suffix_of(path)) not in (".txt", ".json"):
        return True
    rows = rb"[^\n]*\t[^\n]*\n[^\n]*\t|__label__" if suffix == ".txt" else rb"\[\s*\{|\{[^\n]*\}\s*\n\{"
    return bool(re.match(rows, _head(path).removeprefix(b"\xef\xbb\xbf").lstrip()))


def require_named_rightly(path: Readable) -> None:
    head, suffix = _head(path), suffix_of(path)
    kind = _kind_of(head)
    # JSON lines may start with a line that is damaged.
    damaged = kind and kind.suffixes == DELIMITED and suffix in JSON and re.search(rb"\n\s*[{\[]", head)
    if kind and suffix not in kind.suffixes and not damaged:
        raise _refusal(path, kind)
    if suffix not in SUFFIXES:
        raise UserError(f"{path} is not named as a table; {SAVE_AS}.")
