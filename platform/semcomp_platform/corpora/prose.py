"""From the lines of a text file to its sentences."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, dropwhile, islice, pairwise, takewhile
from pathlib import Path
from typing import Any, Literal, cast

from semcomp.io.files import raw_lines, read_lines
from semcomp.text.segmentation import at_stops

LineLayout = Literal["wrapped", "paragraphs", "sentences"]

HEAD_LINES = 500
"""A header, and the file's layout, are looked for in so many lines."""
MOST_HELD = 100_000
"""The characters of a paragraph at which its sentences are given out, whether or not it has ended."""

_START = re.compile(r"\*+ ?START OF TH(E|IS) PROJECT GUTENBERG|\*END\* ?THE SMALL PRINT", re.IGNORECASE)
_END = re.compile(r"(\*+ ?)?END OF (TH(E|IS) )?PROJECT GUTENBERG", re.IGNORECASE)
_CREDIT = re.compile(r"Produced by|E-?text prepared by|Transcribed (by|from)", re.IGNORECASE)
_LATIN = re.compile(r"Character set encoding: *ISO[- ](8859-1\b|Latin-1)", re.IGNORECASE)
_STOP = r"""[.!?…] ?["'’”)\]_*]*"""
_ENDS = re.compile(rf"{_STOP}$")
_SPEAKER = r"(?<=[!?][\"'’”]) \w+ (?:said|asked|cried|inquired|replied|answered|exclaimed)\b"
_BOUNDARY = re.compile(rf"""{_STOP}(?!{_SPEAKER})(?= ["'‘“(\[_*]*(\w))""")
_SHORTENED = re.compile(
    r"(?<![\w'’])(?:Mrs?|Ms|Messrs|Mme|Mlle|Dr|Prof|Rev|St|Capt|Col|Gen|Lt|Sgt|Hon|Mt|vs|cf|viz|e\.g|i\.e|[A-HJ-Z])$"
)


def split_sentences(paragraph: str) -> list[str]:
    """A sentence ends at a stop and any closing marks, before a capital or a letter of a script with no case.

    It does not end at a title, an initial or "I asked". Other scripts' own stops, such as 。 and ।, always end one.
    """
    sentences, start = [], 0
    for stop in _BOUNDARY.finditer(paragraph):
        at = stop.start()
        opens = stop[1].isalpha() and not stop[1].islower()
        if opens and not (stop[0] == "." and _SHORTENED.search(paragraph, max(at - 7, 0), at)):
            sentences.append(paragraph[start : stop.end()].strip())
            start = stop.end()
    return [part for sentence in [*sentences, paragraph[start:].strip()] for part in at_stops(sentence)]


def _body(path: Path, encoding: str | None) -> tuple[Iterator[str], LineLayout | None]:
    """The lines, plainly spaced and without Project Gutenberg's header, credit and footer; and any known layout."""
    if encoding is None:
        with closing(cast(Any, raw_lines(path))) as top:
            encoding = "latin-1" if any(map(_LATIN.match, islice(top, HEAD_LINES))) else "utf-8"
    lines = (" ".join(line.split()) for line in read_lines(path, encoding))
    head = list(islice(lines, HEAD_LINES))
    start = next((number for number, line in enumerate(head) if _START.match(line)), None)
    if start is None:
        return chain(head, lines), None
    head = head[start:]
    # A long title runs over onto a second line.
    head = head[1 + (head[0][-1] != "*" and "".join(head[1:2]).endswith("***")) :]
    head = list(dropwhile(lambda line: not line, head))
    if head and _CREDIT.match(head[0]):
        head = list(dropwhile(bool, head))
    body = takewhile(lambda line: not _END.match(line), chain(head, lines))
    return (line.replace("_", "") for line in body), "wrapped"


def _has_ended(line: str) -> bool:
    return _ENDS.search(line) is not None or at_stops(f"{line} a")[-1] == "a"


def layout_of(lines: list[str]) -> LineLayout:
    """Wrapped lines are of one width and run on. Of the others, paragraphs have stops inside or empty lines between."""
    full = [line for line in lines if line]
    width = sorted(map(len, full))[len(full) * 9 // 10] if full else 0
    running = (line for line, then in pairwise(lines) if then and len(line) > 0.8 * width and not _has_ended(line))
    if len(full) > 4 and sum(map(len, running)) > 0.45 * sum(map(len, full)):
        return "wrapped"
    several = sum(len(split_sentences(line)) > 1 for line in full)
    return "paragraphs" if several > 0.2 * len(full) or len(full) < 0.6 * len(lines) else "sentences"


def _unwrapped(lines: Iterable[str]) -> Iterator[str]:
    held = ""
    for line in chain(lines, [""]):
        held += line if not held or re.search(r"\w-$", held[-2:]) else f" {line}"
        if held and (not line or len(held) > MOST_HELD):
            *done, held = split_sentences(held)
            yield from done
            if not line or len(held) > MOST_HELD // 2:
                yield held
                held = ""


def read_sentences(path: Path, layout: LineLayout | None = None, encoding: str | None = None) -> Iterator[str]:
    """In order. An empty one is the end of a book, which in the layout `sentences` is an empty line."""
    body, known = _body(path, encoding)
    head = list(islice(body, HEAD_LINES))
    lines, layout = chain(head, body), layout or known or layout_of(head)
    if layout == "paragraphs":
        return (sentence for line in lines if line for sentence in split_sentences(line))
    return _unwrapped(lines) if layout == "wrapped" else lines
