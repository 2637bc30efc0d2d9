"""Naming the likely encoding of a file that is refused. No file is ever read in the encoding that is named here."""

import codecs
import re

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_UNMARKED = {"utf-16-le": re.compile(rb"(?:[\t-~]\0){4}"), "utf-16-be": re.compile(rb"(?:\0[\t-~]){4}")}
_CODE_PAGES = ["cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "big5", "cp949", "mac_roman"]
_OTHER_SCRIPT = re.compile(rb"(?:[\x80-\xff].){5}")


def marked_encoding(start: bytes) -> str | None:
    """The one that a file's byte-order mark shows, or the NULs between its first letters."""
    marked = (name for mark, name in _MARKS.items() if start.startswith(mark))
    return next(marked, None) or next((name for name, letters in _UNMARKED.items() if letters.match(start)), None)


def is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def likely_encoding(sample: bytes) -> str | None:
    """Of some lines of text. On a few accents among Latin letters the library errs, and Windows' Western is usual."""
    from charset_normalizer import from_bytes

    if is_utf8(sample):
        return "utf-8"
    if not _OTHER_SCRIPT.search(sample) and "\ufffd" not in sample.decode("cp1252", "replace"):
        return "cp1252"
    best = from_bytes(sample, cp_isolation=_CODE_PAGES).best()
    return best.encoding if best else None
