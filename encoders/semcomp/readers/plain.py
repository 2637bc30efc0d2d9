"""Plain text: paragraphs between blank lines, and headings that are underlined, as reStructuredText's are."""

import re

from semcomp.io.encodings import is_utf8, likely_encoding, marked_encoding
from semcomp.io.files import codec_name
from semcomp.readers.document import Block, Content, Unreadable

_NEWLINE = re.compile("\r\n?|[\v\f\x85\u2028\u2029]")
_PARAGRAPH_END = re.compile(r"\n(?>(?:[ \t]*+\n)+)")
_RULE = r"""([=~^"'*+#-])\%d{2,}+[ \t]*+"""
_HEADING = re.compile(rf"(?:{_RULE % 1}\n *+)?(\S[^\n]{{0,199}})\n({_RULE % 4})(?:\n|$)")


def decoded(data: bytes, encoding: str) -> str:
    """With every line's end as a newline. A file in another encoding is refused, with the name of the likely one."""
    wanted, marked = codec_name(encoding), marked_encoding(data[:8])
    if not wanted.startswith("utf") and not data.isascii() and is_utf8(data):
        marked = "utf-8"
    if marked and not wanted.startswith(marked[:6]):
        raise Unreadable(f"is in {marked.upper()}, not {encoding.upper()}")
    try:
        text = data.decode(encoding)
    except UnicodeError as error:
        start = max(getattr(error, "start", 0) - 200, 0)
        likely = "" if b"\0" in data else likely_encoding(data[data.rfind(b"\n", 0, start) + 1 : start + 20_000])
        raise Unreadable(f"is not in {encoding.upper()}" + (f", but perhaps in {likely}" if likely else "")) from None
    if text.count("\0") > max(len(text) // 100, 1):
        raise Unreadable("holds binary data, not text")
    return _NEWLINE.sub("\n", text.removeprefix("\ufeff").replace("\0", ""))


def read_text(text: str) -> Content:
    """A heading's level is the order in which its kind of underline first came."""
    blocks, levels = [], dict[tuple[str | None, str], int]()
    for paragraph in _PARAGRAPH_END.split(text.strip("\n")):
        heading = _HEADING.match(paragraph)
        if heading and len(heading[3]) >= min(len(heading[2]), 10) and any(map(str.isalnum, heading[2])):
            level = levels.setdefault((heading[1], heading[4]), len(levels) + 1)
            blocks.append(Block(heading[2], "heading", level))
            paragraph = paragraph[heading.end() :]
        blocks.append(Block(paragraph))
    return Content(blocks)
