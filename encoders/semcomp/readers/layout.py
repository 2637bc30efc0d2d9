"""Printed pages as headings and paragraphs, without their running headers and footers."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from semcomp.readers.document import Block
from semcomp.text.segmentation import SENTENCE_END, has_unspaced

MARGIN = 0.16
"""The share of a page's height, at its top and bottom, in which a running line may stand."""
LARGER = 1.15
"""A heading's size, beside the body's."""
_FEW_PAGES, _MANY_PAGES = 3, 10
_PARAGRAPH_GAP, _MARGIN_GAP = 1.15, 1.7
"""Between baselines: beside the document's usual spacing, and beside the size of its type."""
_LONGEST_HEADING, _SHORTEST_BROKEN, _LONGEST_CARRIED = 150, 30, 300

_NUMBER = re.compile(r"\d{1,6}")
_SENTENCE_GOES_ON = re.compile(r",? [a-z]+ \D|[.:]$|: ")
_NUMBERING = re.compile(r"(?:[^\W\d]{4,10})?(?:[a-z]?\d+|[a-z]|[ivxlc]+)|")
"""What may stand before a bookmark's title in its line, as `_letters` gives "Chapter 2", "A.1" or "IV"."""
_ITEM = re.compile(r"[•◦▪■●○‣∙·*–\uf0b7\uf0a7-] |\(?(?:\d{1,2}|[a-z])[.)] ")
_LEADER = re.compile(r"(?:\. ?){4}\s*+(?:(\d{1,6})|[ivxlc]+)(?:, \d+)*$")
_LOOSE_ENTRY = re.compile(r"^\w$| \d+$")
_NOT_LETTERS = re.compile(r"[\W_]+")


class Line(NamedTuple):
    """In points: its type's size, its baseline's depth below the top of the page, and the page's height."""

    text: str
    size: float
    depth: float
    height: float


class Bookmark(NamedTuple):
    title: str
    level: int
    page: int


Page = list[Line]


def _body_size(pages: Sequence[Page]) -> float:
    sizes = Counter[float]()
    for line in (line for page in pages for line in page):
        sizes[line.size] += len(line.text)
    return max(sizes, key=sizes.__getitem__, default=0)


def _in_margins(page: Page, body: float) -> Iterator[Line]:
    """The outermost lines at each end, three rows at most, that a gap parts from the rest."""
    for edge in (lambda line: line.depth, lambda line: line.height - line.depth):
        ordered, parted = sorted(page, key=edge), 0
        for count, line in enumerate(ordered[:6], 1):
            if edge(line) > MARGIN * line.height or edge(line) > edge(ordered[0]) + 4 * body:
                break
            if count == len(ordered) or edge(ordered[count]) - edge(line) > _MARGIN_GAP * body:
                parted = count
        yield from (line for line in ordered[:parted] if line.size <= LARGER * body or line.text.isdecimal())


def _slot(line: Line) -> int:
    return round(line.depth if line.depth < line.height / 2 else line.depth - line.height)


def _likenesses(line: Line, index: int, count: int) -> Iterator[tuple[Hashable, int]]:
    """What it would share with the same line of other pages, and on how many pages that shows it to be running."""
    few = max(min(_FEW_PAGES, count), 2)
    yield (_slot(line), line.text), few
    for number in _NUMBER.finditer(line.text):
        before, after, offset = line.text[: number.start()], line.text[number.end() :], int(number[0]) - index
        if (int(number[0]) <= count + 1 and not _SENTENCE_GOES_ON.match(after)) or not (before or after):
            yield (_slot(line), before, after, offset), few
        if not (before and after):
            yield (_slot(line), offset), _MANY_PAGES


def without_running_lines(pages: Sequence[Page]) -> list[Page]:
    """One stands at the same height of several pages, with the same words or with the page's number.

    Where most pages of a long document have one, so is any other line there, such as a short chapter's.
    """
    body = _body_size(pages)
    alike = defaultdict[tuple[Hashable, int], set[tuple[int, Line]]](set)
    outer = [(index, line) for index, page in enumerate(pages) for line in _in_margins(page, body)]
    for index, line in outer:
        for likeness in _likenesses(line, index, len(pages)):
            alike[likeness].add((index, line))
    running = {one for (_, least), found in alike.items() if len(dict(found)) >= least for one in found}
    slots = Counter(slot for _, slot in {(index, _slot(line)) for index, line in running})
    running |= {one for one in outer if slots[_slot(one[1])] >= max(_MANY_PAGES, len(pages) / 2)}
    return [[line for line in page if (index, line) not in running] for index, page in enumerate(pages)]


def _without_contents(page: Page, count: int) -> Page:
    """A table of contents or an index has dotted leaders to numbers that, unlike a price list's, are all pages."""
    leaders = {line: int(found[1] or 0) for line in page if (found := _LEADER.search(line.text[-80:]))}
    if len(leaders) < _FEW_PAGES or max(leaders.values()) > count:
        return page
    rest = [line for line in page if line not in leaders]
    return rest if len(rest) > len(leaders) else [line for line in rest if not _LOOSE_ENTRY.search(line.text)]


def _wrapping(before: str, after: str) -> str:
    """What stood where the line was wrapped. A hyphen keeps its newline, and is judged later."""
    if before.endswith(("-", "\u00ad", "\u2010")) and before[-2:-1].strip():
        return "\n"
    return "" if has_unspaced(before[-1]) and has_unspaced(after[0]) else " "


def _unwrapped(lines: Page) -> str:
    return lines[0].text + "".join(_wrapping(before.text, after.text) + after.text for before, after in pairwise(lines))


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", unicodedata.normalize("NFKC", text).casefold())


Headings = dict[int, tuple[int, list[Block]]]
"""By the index of a page's line: how many lines the headings there take, and those headings."""


def _bookmarked(page: Page, marks: Sequence[Bookmark]) -> Headings:
    """Each is at the largest line that has its title. One that is not printed goes before the next that is."""
    letters, start = [_letters(line.text) for line in page], 0
    headings: Headings = {}
    unprinted: list[Block] = []
    for mark in marks:
        title = _letters(mark.title)
        places = [
            (-page[first + count - 1].size, count, len(printed), first)
            for first in range(start, len(page))
            for count in range(1, min(3, len(page) - first) + 1)
            if title
            and (printed := "".join(letters[first : first + count])).endswith(title)
            and _NUMBERING.fullmatch(printed.removesuffix(title))
        ]
        if not places:
            unprinted.append(Block(mark.title, "heading", mark.level))
            continue
        _, count, _, first = min(places)
        if first > start and letters[first - 1] and page[first - 1].size > page[-1].size * LARGER:
            before = int(bool(_NUMBERING.fullmatch(letters[first - 1])))
            first, count = first - before, count + before
        heading = Block(_unwrapped(page[first : first + count]), "heading", mark.level)
        headings[first], start, unprinted = (count, [*unprinted, heading]), first + count, []
    if unprinted and not headings:
        headings[0] = 0, unprinted
    return headings


def _may_be_heading(text: str) -> bool:
    is_sentence = text.endswith(".") and text.count(" ") > 4
    return len(text) <= _LONGEST_HEADING and sum(map(str.isalpha, text)) > 1 and not is_sentence


def _enlarged(page: Page, levels: dict[float, int]) -> Headings:
    """Runs of lines in one larger type."""
    headings: Headings = {}
    first = 0
    for stop, line in enumerate(page, 1):
        if stop < len(page) and page[stop].size == line.size and page[stop].depth - line.depth < 1.6 * line.size:
            continue
        text = _unwrapped(page[first:stop])
        if line.size in levels and _may_be_heading(text):
            headings[first] = stop - first, [Block(text, "heading", levels[line.size])]
        first = stop
    return headings


def _joint(before: Line, after: Line, width: int, spacing: float) -> str:
    """A blank line between paragraphs, a newline where the writer ended a line, and else what wrapping replaced."""
    if (wrapping := _wrapping(before.text, after.text)) == "\n":
        return wrapping
    if after.depth - before.depth > _PARAGRAPH_GAP * spacing * max(before.size, after.size):
        return "\n\n"
    if len(before.text) + len(after.text.partition(" ")[0][:20]) < 0.8 * width or _ITEM.match(after.text):
        return "\n"
    return wrapping


def _paragraphs(lines: Page, width: int, spacing: float) -> list[Block]:
    joints = [_joint(before, after, width, spacing) for before, after in pairwise(lines)]
    text = "".join(line.text + joint for line, joint in zip(lines, [*joints, ""], strict=False))
    return [Block(paragraph) for paragraph in text.split("\n\n") if paragraph]


def _carry_over(last: Block, first: Block) -> tuple[Block, Block]:
    """A sentence that a page's end breaks is finished on the page where it began."""
    if not last.kind == first.kind == "paragraph" or not last.text:
        return last, first
    end, wrapping = SENTENCE_END.search(first.text[:_LONGEST_CARRIED] + " "), _wrapping(last.text, first.text)
    goes_on = (last.text[-1].isalpha() or last.text[-1] == ",") and len(last.text) > _SHORTEST_BROKEN
    if not (first.text[0].islower() or not wrapping) or not (wrapping == "\n" or (goes_on and end)):
        return last, first
    stop = end.end() if end else len(first.text.split()[0])
    finished = last.text + wrapping + first.text[:stop]
    return last._replace(text=finished), first._replace(text=first.text[stop:])


def printed_title(pages: Sequence[Page]) -> str:
    """What the first page has in larger type than the body and any other page."""
    size = max((line.size for line in pages[0]), default=0)
    if size < LARGER * _body_size(pages) or any(line.size >= size for page in pages[1:] for line in page):
        return ""
    found = list(_enlarged(pages[0], {size: 1}).values())
    return found[0][1][0].text if len(found) == 1 else ""


def blocks_of(pages: Sequence[Page], outline: Sequence[Bookmark]) -> list[Block]:
    """The headings are the outline's or, with none, the lines in larger type."""
    body, lines = _body_size(pages), [line for page in pages for line in page]
    larger = sorted({line.size for line in lines if line.size >= LARGER * body > 0}, reverse=True)
    levels = {size: level for level, size in enumerate(larger, 1)}
    lengths = sorted(len(line.text) for line in lines)
    width = max(lengths[len(lengths) * 3 // 4], 30) if lengths else 0
    steps = Counter(round((b.depth - a.depth) / a.size, 1) for a, b in pairwise(lines) if a.size)
    spacing = next((step for step, _ in steps.most_common() if 0.9 <= step <= 2.5), 1.2)
    marks = defaultdict(list)
    for mark in outline:
        marks[mark.page].append(mark)

    blocks: list[Block] = []
    for index, page in enumerate(pages):
        page = _without_contents(page, len(pages))
        headings = _bookmarked(page, marks[index]) if outline else _enlarged(page, levels)
        found, start = list[Block](), 0
        for first, (count, heading) in [*headings.items(), (len(page), (0, []))]:
            found += [*_paragraphs(page[start:first], width, spacing), *heading]
            start = first + count
        if found and blocks and blocks[-1].page == index:
            blocks[-1], found[0] = _carry_over(blocks[-1], found[0])
        blocks += [block._replace(page=index + 1) for block in found]
    return blocks
