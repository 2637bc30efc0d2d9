"""A file's blocks as passages. None crosses a heading or a page, and a long section is cut into even parts."""

import textwrap
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise

from semcomp.readers.cleaning import Hyphens, as_printed, without_images
from semcomp.readers.document import TRAIL, Block, Chunk, Content, Document, Unreadable
from semcomp.text.passages import PASSAGE_CHARACTERS, break_near

HEADING_CHARACTERS = 200
"""Of a title, of each heading in a trail, and of a table's header that is repeated."""
_SCRAP = 12
_STRANDED = 3
"""The cost of parting a heading, a term or a colon from what follows it."""


def _short(text: str) -> str:
    text = " ".join(text.split())
    if len(text) <= HEADING_CHARACTERS:
        return text
    return textwrap.wrap(text[: HEADING_CHARACTERS + 1], HEADING_CHARACTERS)[0]


def _cleaned(blocks: Iterable[Block]) -> list[Block]:
    printed = [block._replace(text=as_printed(without_images(block.text))) for block in blocks]
    hyphens = Hyphens("\n\n".join(block.text for block in printed))
    return [
        block._replace(text=block.text.rstrip() if block.kind == "code" else hyphens.mend(block.text).strip())
        for block in printed
        if block.text.strip()
    ]


def _goes_on(section: Sequence[Block], block: Block, opens_page: bool) -> bool:
    """A heading with no text of its own opens the next section, unless it has a page to itself.

    So do a few letters at the top of a page, such as a chapter's number.
    """
    last = section[-1]
    if last.page != block.page:
        return last.kind == "heading" and not opens_page
    if last.kind == "heading" or block.kind != "heading":
        return True
    return last.page is not None and len(section) == 1 and len(last.text) < _SCRAP and last.text[-1].isalnum()


def _sections(blocks: Sequence[Block]) -> Iterator[tuple[str, list[Block]]]:
    """Each one's trail and blocks."""
    above: list[tuple[int, str]] = []
    section: list[Block] = []
    opens_page = True
    for block in blocks:
        if section and not _goes_on(section, block, opens_page):
            yield TRAIL.join(heading for _, heading in above), section
            section, opens_page = [], block.page != section[-1].page
        section.append(block)
        if block.kind == "heading":
            above = [*(one for one in above if one[0] < block.level), (block.level, _short(block.text))]
    yield TRAIL.join(heading for _, heading in above), section


def _cost(before: Block, after: Block) -> int:
    """Of ending a passage between them."""
    if before.kind in ("heading", "term"):
        return _STRANDED
    if after.kind == "term":
        return 0
    if before.text.endswith(":") or before.text == after.header:
        return _STRANDED
    return 2 if before.kind == after.kind == "line" else 1


def _passages(blocks: Sequence[Block]) -> Iterator[str]:
    """A passage that starts inside a table has its header again."""
    pairs = list(pairwise(blocks))
    parts = [one.text + ("\n" if one.kind == after.kind != "paragraph" else "\n\n") for one, after in pairs]
    text, starts = "".join([*parts, blocks[-1].text]), [0, *accumulate(map(len, parts))]
    start = 0
    while start < len(text):
        header = blocks[bisect_right(starts, start) - 1].header
        lead = f"{as_printed(header)}\n" if 0 < len(header) <= HEADING_CHARACTERS else ""
        most, left, stop = PASSAGE_CHARACTERS - len(lead), len(text) - start, len(text)
        if left > most:
            size = left // (1 + left * 6 // (5 * most))
            near = range(bisect_left(starts, start + size // 2), bisect_right(starts, start + min(size * 3 // 2, most)))
            breaks = [(_cost(*pairs[index - 1]), abs(starts[index] - start - size), starts[index]) for index in near]
            cost, _, stop = min(breaks, default=(_STRANDED, 0, 0))
            if cost == _STRANDED:
                stop = break_near(text, start + size, size // 5)
        if passage := text[start:stop].strip("\n").rstrip():
            yield lead + passage
        start = stop


def sectioned(content: Content, name: str) -> Document:
    """With no title of its own, it takes a heading that stands above all the others, or else `name`."""
    if not (blocks := _cleaned(content.blocks)):
        raise Unreadable("has no text")
    first, *others = [block for block in blocks if block.kind == "heading"] or [Block("")]
    top = first.text if first is blocks[0] or first.level == 1 else ""
    title = as_printed(content.title).strip() or (all(first.level < one.level for one in others) and top) or name
    chunks = [
        Chunk(text, trail, section[-1].page) for trail, section in _sections(blocks) for text in _passages(section)
    ]
    return Document(_short(title), chunks, content.warning)
