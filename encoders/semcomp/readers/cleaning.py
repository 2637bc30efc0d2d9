"""Taking out of a text what only its file needed: inline images, ligatures, and hyphens at a line's end."""

import re
import unicodedata
from functools import cached_property

import regex

from semcomp.features.languages import SAMPLE_CHARACTERS, languages_of
from semcomp.text.normalization.surrogates import without_surrogates
from semcomp.text.passages import title_and_body

_BASE64 = "[A-Za-z0-9+/]"
_DATA_URI = re.compile(
    r"data:(?:[\w.+-]++/[\w.+-]++)?(?>(?:;[\w.+-]++=[\w.+-]++)*);base64,\s?"
    rf"(?>(?:[\w+/%-]{{60,}}+\r?\n(?={_BASE64}{{60}}|{_BASE64}++(?:=|[)\"'])))*)[\w+/%-]*+=*+"
    r"|data:image/[\w.+-]++[;\w=-]*+,(?:<svg.{0,20000}?</svg>|[^\s)\"<>]++)",
    re.ASCII | re.DOTALL,
)
_GONE = "\0"
"""Stands for an address until the markup around it has gone too."""
_IMAGE = re.compile(
    rf"!\[([^\[\]]*+)\]\(\s*+<?{_GONE}[^()\n]{{0,200}}\)|<img\b[^<>]*?{_GONE}[^<>]*+>"
    rf"|^\[[^\[\]\n]++\]: *<?{_GONE}>?|{_GONE}",
    re.MULTILINE | re.IGNORECASE,
)
_ALT = re.compile(r"""\balt=(?:"([^"]*)"|'([^']*)')""", re.IGNORECASE)
_LONGEST_CODE = 1000
_ENCODED = re.compile(rf"(?<!{_BASE64}){_BASE64}{{60,}}+(?>(?:\r?\n{_BASE64}{{60,}}+)*)(?:(?:\r?\n{_BASE64}++)?=++)?")
_UNPRINTED = re.compile("\x1b\\[[0-9;]*+[mK]|[\0-\x08\x0e-\x1f\x7f\ufeff\ufffe\uffff]|\u00ad(?:[ \t]*+\r?\n[ \t]*+)?")
_LIGATURE = re.compile("[\ufb00-\ufb06]")

_HYPHEN_AT_END = re.compile(r"[-\u2010][ \t]*+\r?\n")
_BROKEN = regex.compile(r"\b(\w++)[-\u2010][ \t]*+\r?\n[ \t]*+(?=(\w++))")
_WORD = regex.compile(r"\w++")
_HYPHENATED = regex.compile(r"\b(\w++)[-\u2010](?=(\w++))")
_CONJUNCTIONS = frozenset({"and", "or", "und", "oder", "bzw", "sowie", "och", "og", "eller"})
"""After a suspended hyphen, as in "pre- and post-war"."""


def _description(image: re.Match[str]) -> str:
    alt = _ALT.search(image[0])
    return image[1] or (alt and (alt[1] or alt[2])) or ""


def _unless_encoded(run: re.Match[str]) -> str:
    """A number, a digest or a gene lacks one of capitals, small letters and digits."""
    encoded = len(run[0]) > _LONGEST_CODE and all(re.search(kind, run[0]) for kind in ("[A-Z]", "[a-z]", "[0-9]"))
    return "" if encoded else run[0]


def without_images(text: str) -> str:
    """An inline image leaves its description. A long run of base64, as of an attachment, leaves nothing."""
    if "data:" in text and (marked := _DATA_URI.sub(_GONE, text)) != text:
        text = _IMAGE.sub(_description, marked)
    return _ENCODED.sub(_unless_encoded, text) if len(text) > _LONGEST_CODE else text


def as_printed(text: str) -> str:
    """With no control characters, colour codes or soft hyphens; with plain spaces, and ligatures as their letters."""
    text = _UNPRINTED.sub("", without_surrogates(text)).replace("\xa0", " ")
    return text if text.isascii() else _LIGATURE.sub(lambda one: unicodedata.normalize("NFKC", one[0]), text)


class Hyphens:
    """Tells a hyphen that only breaks a word at a line's end from one that belongs to it.

    The document's own spelling decides, and then a dictionary of its language. A break that neither settles stays as
    it is, and keyword search finds it both ways.
    """

    def __init__(self, document: str) -> None:
        self.document = document

    @cached_property
    def _spellings(self) -> set[str]:
        text = self.document.lower()
        return {*_WORD.findall(text), *map("-".join, _HYPHENATED.findall(text))}

    @cached_property
    def _language(self) -> str:
        starts = range(0, len(self.document), max(SAMPLE_CHARACTERS, len(self.document) // 16))
        return next(iter(languages_of(self.document[start : start + SAMPLE_CHARACTERS] for start in starts)), "en")

    def _is_word(self, word: str) -> bool:
        from simplemma import is_known
        from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

        return self._language in SUPPORTED_LANGUAGES and is_known(word, self._language, low_memory=True)

    def _mended(self, broken: regex.Match[str]) -> str:
        start, end = broken.groups()
        joined, hyphenated = (start + end).lower(), f"{start}-{end}".lower()
        if hyphenated in self._spellings and joined not in self._spellings:
            return f"{start}-"
        if start[-1].isdigit() or end[0].isdigit():
            return f"{start}-"
        if joined in self._spellings:
            return start
        if (start[-1].isupper() or end[0].isupper()) and not (start + end).isupper():
            return f"{start}-"
        if self._is_word(hyphenated):
            return f"{start}-"
        if self._is_word(joined):
            return start
        if end in _CONJUNCTIONS:
            return f"{start}- "
        return f"{start}-" if all(len(half) > 2 and self._is_word(half) for half in (start, end)) else broken[0]

    def mend(self, text: str) -> str:
        return _BROKEN.sub(self._mended, text) if _HYPHEN_AT_END.search(text) else text


def cleaned(text: str) -> str:
    text = as_printed(without_images(text))
    return Hyphens(text).mend(text).strip()


def title_and_clean_body(title: str | None, text: str | None) -> tuple[str, str]:
    """Of a table's row. If its text was an image alone, the title stands for it."""
    title, body = title_and_body(title, text)
    return title, cleaned(body) or title
