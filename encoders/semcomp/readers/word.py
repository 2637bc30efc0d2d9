"""A Word document, by python-docx, as it reads with its tracked changes accepted."""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import docx
from docx.oxml import parse_xml

from semcomp.readers.document import Block, Content, Unreadable

MAX_UNPACKED_MEGABYTES, MAX_XML_MEGABYTES = 500, 100

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_TEXT = (f"{_W}t", "{http://schemas.openxmlformats.org/officeDocument/2006/math}t")
_CHARACTERS = {f"{_W}tab": " ", f"{_W}ptab": " ", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
_UNSEEN = (f"{_W}del", f"{_W}moveFrom", "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback")
"""The last is a text box's second copy, for older programs."""
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_HEADING = re.compile(r"heading ([1-9])")
_CONTENTS = re.compile(r"toc (?:[1-9]|heading)|table of figures")

Element = Any


def _value(element: Element, path: str) -> str | None:
    found = element.find("/".join(_W + name for name in path.split("/")))
    return None if found is None else found.get(f"{_W}val", "")


def _outermost(element: Element, *tags: str) -> Iterator[Element]:
    """Also those inside content controls, links, insertions and the like, which python-docx's own lists leave out."""
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag not in _UNSEEN and child.tag != f"{_W}pPr":
            yield from _outermost(child, *tags)


class _Reader:
    def __init__(self, document: Any) -> None:
        self.styles = {style.get(f"{_W}styleId"): style for style in document.styles.element.iter(f"{_W}style")}
        self.notes = {
            (f"{note.tag}Reference", note.get(f"{_W}id")): note
            for link in document.part.rels.values()
            if link.reltype.endswith(("/footnotes", "/endnotes"))
            for note in parse_xml(link.target_part.blob)
        }

    def _styled(self, paragraph: Element, text: str) -> Block:
        """By its own properties, or those of the nearest of its styles that says."""
        chain, name = [paragraph], _value(paragraph, "pPr/pStyle")
        while (style := self.styles.get(name)) is not None and style not in chain:
            chain.append(style)
            name = _value(style, "basedOn")
        for element in chain:
            name, outline = (_value(element, "name") or "").lower(), _value(element, "pPr/outlineLvl") or ""
            if _CONTENTS.fullmatch(name):
                return Block("")
            if name == "title":
                return Block(text, "heading", 0)
            if heading := _HEADING.fullmatch(name):
                return Block(text, "heading", int(heading[1]))
            if outline == "9":
                break
            if outline.isdecimal():
                return Block(text, "heading", int(outline) + 1)
        numbering = next(filter(None, (_value(element, "pPr/numPr/numId") for element in chain)), "0")
        return Block(f"- {text}", "line") if text and numbering != "0" else Block(text)

    def _paragraph(self, paragraph: Element) -> Iterator[Block]:
        """It is followed by its text boxes and its notes."""
        text, attached = [], []
        tags = *_TEXT, *_CHARACTERS, f"{_W}txbxContent", f"{_W}footnoteReference", f"{_W}endnoteReference"
        for part in _outermost(paragraph, *tags):
            if part.tag in _TEXT or part.tag in _CHARACTERS:
                text.append(_CHARACTERS.get(part.tag) or part.text or "")
            else:
                attached.append(self.notes.pop((part.tag, part.get(f"{_W}id")), part))
        yield self._styled(paragraph, "".join(text).strip())
        yield from (block for part in attached for block in self.blocks(part))

    def _table(self, table: Element) -> Iterator[Block]:
        """One with a heading in it lays out a page. Any other's first row is taken for its header."""
        rows = [
            [list(self.blocks(cell)) for cell in _outermost(row, f"{_W}tc")] for row in _outermost(table, f"{_W}tr")
        ]
        blocks, header = [block for row in rows for cell in row for block in cell], ""
        if any(block.kind == "heading" for block in blocks):
            yield from blocks
            return
        for index, row in enumerate(rows):
            if (text := " | ".join(" ".join(one.text for one in cell if one.text) for cell in row)).strip("| "):
                yield Block(text, "line", header=header)
                header = header if index else text

    def blocks(self, parent: Element) -> Iterator[Block]:
        for element in _outermost(parent, f"{_W}p", f"{_W}tbl"):
            yield from self._paragraph(element) if element.tag == f"{_W}p" else self._table(element)


def read_word(data: bytes) -> Content:
    """The title is a paragraph in that style, or else the one in the file's properties."""
    if data.startswith(_COMPOUND_FILE):
        raise Unreadable("is protected by a password, or is in Word's old .doc format")
    members = (archive := ZipFile(BytesIO(data))).infolist()
    xml = sum(member.file_size for member in members if member.filename.lower().endswith((".xml", ".rels")))
    if xml > MAX_XML_MEGABYTES * 10**6 or sum(one.file_size for one in members) > MAX_UNPACKED_MEGABYTES * 10**6:
        raise Unreadable(f"unpacks to over {MAX_UNPACKED_MEGABYTES} MB, or to over {MAX_XML_MEGABYTES} MB of XML")
    if archive.testzip():  # It reads in pieces, and so safely finds a member that is larger than it says.
        raise Unreadable("is damaged")
    document = docx.Document(BytesIO(data))
    blocks = [block for block in _Reader(document).blocks(document.element.body) if block.text]
    titles = [block.text for block in blocks if block.kind == "heading" and block.level == 0]
    # python-docx makes up the properties of a file that has none, with the title "Word Document".
    named = document.core_properties.title if any(one.filename == "docProps/core.xml" for one in members) else ""
    return Content(blocks, titles[0] if titles else named)
