"""A web page's own text, by selectolax, without its navigation or scripts."""

import re
from collections.abc import Iterator
from itertools import accumulate

from selectolax.lexbor import LexborHTMLParser, LexborNode

from semcomp.io.encodings import is_utf8, marked_encoding
from semcomp.readers.document import Block, Content, Unreadable
from semcomp.readers.navigation import content_of, is_navigation
from semcomp.readers.plain import decoded

MAX_DEPTH = 2000
"""The parser's time grows with the square of the depth."""

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_CONTAINERS = "article aside blockquote center details div dl fieldset figure footer header main menu nav ol section ul"
_BLOCKS = frozenset(
    f"{_CONTAINERS} address body caption dd dt figcaption form hgroup hr legend li p pre summary table td th tr".split()
) | frozenset(_HEADINGS)
_NESTING = re.compile(rf"<(/?)(?:{_CONTAINERS.replace(' ', '|')})[\s>]".encode(), re.IGNORECASE)
_SELF_CLOSED = re.compile(
    rb"<(audio|button|canvas|dialog|iframe|nav|noscript|object|script|select|style|template|textarea|title|video)"
    rb"(?:\s[^<>]*?)?/>",
    re.IGNORECASE,
)
"""As XHTML and MDX write them. In HTML each would take in the rest of the page."""
_DECLARED = re.compile(rb"<meta[^>]+charset", re.IGNORECASE)
_BREAK = "\u2028"
"""Stands for `<br>` until the spaces are collapsed."""
_SPACE = re.compile(r"(?<=\w[-\u00ad\u2010])[ \t]*+(\n)\s*+|[^\S\u2028]++")
_BREAKS = re.compile(r" ?\u2028\s*+")


def _collapsed(text: str) -> str:
    """As a browser shows it, but that a hyphen at a line's end keeps its newline."""
    return _BREAKS.sub("\n", _SPACE.sub(lambda space: space[1] or " ", text)).strip()


def _holds_data(table: LexborNode) -> bool:
    """Otherwise it lays out a page."""
    return not any(child.css_first("table, h1, h2, h3, h4, h5, h6, pre") for child in table.iter())


class _Walk:
    """Gathers the text of inline elements, and makes a block of it wherever a block element starts or ends."""

    def __init__(self, whole_page: bool) -> None:
        self.whole_page, self.blocks = whole_page, list[Block]()
        self.text, self.marker = list[str](), ""

    def _end_block(self) -> None:
        if self.text and (text := _collapsed("".join(self.text))):
            self.blocks.append(Block(self.marker + text, "line" if self.marker else "paragraph"))
            self.marker = ""
        self.text.clear()

    def _line(self, node: LexborNode) -> str:
        return " ".join(block.text for block in _Walk(self.whole_page).of(node))

    def _rows(self, table: LexborNode) -> Iterator[Block]:
        yield from (Block(self._line(caption)) for caption in table.css("caption"))
        header = ""
        for index, row in enumerate(table.css("tr")):
            cells = [cell for cell in row.iter() if cell.tag in ("td", "th")]
            if (text := " | ".join(map(self._line, cells))).strip("| "):
                yield Block(text, "line", header=header)
                if index == 0 and all(cell.tag == "th" for cell in cells):
                    header = text

    def _enter(self, node: LexborNode, tag: str) -> bool:
        """Whether a block element's children are still to be read."""
        self._end_block()
        if is_navigation(node, self.whole_page):
            return False
        if tag in _HEADINGS:
            self.blocks.append(Block(_collapsed(node.text()), "heading", _HEADINGS[tag]))
        elif tag == "dt":
            self.blocks.append(Block(_collapsed(node.text()), "term"))
        elif tag == "pre":
            self.blocks.append(Block(node.text().replace(_BREAK, "\n").strip("\n"), "code"))
        elif tag == "table" and _holds_data(node):
            self.blocks += self._rows(node)
        else:
            return True
        return False

    def of(self, root: LexborNode) -> list[Block]:
        pending: list[tuple[str, Iterator[LexborNode]]] = [("div", root.iter(include_text=True))]
        numbers: list[int | None] = []
        while pending:
            if (node := next(pending[-1][1], None)) is None:
                if (tag := pending.pop()[0]) in _BLOCKS:
                    self._end_block()
                    self.marker = "" if tag == "li" else self.marker
                    numbers = numbers[:-1] if tag in ("ol", "ul") else numbers
            elif (tag := node.tag or "") == "-text":
                self.text.append(node.text_content or "")
            elif tag not in _BLOCKS or self._enter(node, tag):
                pending.append((tag, node.iter(include_text=True)))
                if tag in ("ol", "ul"):
                    start = node.attrs.sget("start")
                    numbers.append(None if tag == "ul" else int(start[:9]) if start.isdecimal() else 1)
                elif tag == "li":
                    self.marker = "- "
                    if numbers and (number := numbers[-1]) is not None:
                        self.marker, numbers[-1] = f"{number}. ", number + 1
        return self.blocks


def _parsed(html: bytes, declared: bool = False) -> LexborHTMLParser:
    if max(accumulate(-1 if closing else 1 for closing in _NESTING.findall(html)), default=0) > MAX_DEPTH:
        raise Unreadable("is nested too deeply")
    return LexborHTMLParser(_SELF_CLOSED.sub(b"", html), encoding=declared)


def _blocks(page: LexborHTMLParser, whole_page: bool) -> list[Block]:
    roots = content_of(page, whole_page)
    for node in page.css("br"):
        node.replace_with(_BREAK)
    for node in page.css("img[alt]"):
        if node.parent and node.parent.tag != "a":
            node.replace_with(f" {node.attrs.sget('alt')} ")
    return [block for root in roots for block in _Walk(whole_page).of(root)]


def read_fragment(html: str) -> list[Block]:
    return _blocks(_parsed(f"<body>{html}".encode()), whole_page=False)


def read_html(data: bytes, encoding: str) -> Content:
    """In the encoding that it declares, as a browser would. The title is its one `h1`, or else its `title`."""
    declared = bool(_DECLARED.search(data[:1024]) or marked_encoding(data[:4]))
    page = _parsed(data if declared else decoded(data, encoding).encode(), declared)
    if not is_utf8(page.raw_html):
        decoded(data, "utf-8")  # Names the likely encoding.
    title = node.text() if (node := page.css_first("head > title")) else ""
    blocks = _blocks(page, whole_page=True)
    tops = [block.text for block in blocks if block.level == 1 and block.text]
    return Content(blocks, tops[0] if len(tops) == 1 and (tops[0] in title or not title.strip()) else title)
