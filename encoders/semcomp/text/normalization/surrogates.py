"""Half a surrogate pair, as cutting a string in JavaScript or Java leaves it, is read as U+FFFD wherever it comes."""

import re

_HALF = re.compile("[\ud800-\udfff]")
_ESCAPE = re.compile(rb"(\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)|\\u[dD][89a-fA-F][0-9a-fA-F]{2}")


def without_surrogates(text: str) -> str:
    return text if text.isascii() else _HALF.sub("\ufffd", text)


def json_without_surrogates(document: bytes) -> bytes:
    """For a JSON parser that refuses the escape of half a pair."""
    if b"\\ud" not in document and b"\\uD" not in document:
        return document
    return _ESCAPE.sub(lambda found: found[1] or rb"\ufffd", document)
