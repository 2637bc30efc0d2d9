"""Long documents as passages, each short enough for one vector."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import regex

from semcomp.text.segmentation import SENTENCE_END, SYLLABLE

PASSAGE_CHARACTERS = 2000
TITLE_CHARACTERS = 500
"""A longer title is taken as the start of the text, and does not come again before each passage."""

_SHORTEST = 40
_BREAKS = [
    regex.compile(one, regex.V1) for one in (r"\n\s*\n\s*", SENTENCE_END.pattern, r"\n\s*", r"\s+", rf"{SYLLABLE}|\X")
]
"""The best first: after a paragraph, a sentence, a line, a word, and a syllable or a character with its marks."""


class Passage(NamedTuple):
    """`tokens` are those of the title and then of `text`. `cut` says that even so some were over the limit."""

    text: str
    tokens: Any
    cut: bool


def break_near(text: str, place: int, reach: int) -> int:
    for pattern in _BREAKS:
        if ends := [match.end() for match in pattern.finditer(text, place - reach, place + reach)]:
            return min(ends, key=lambda end: abs(end - place))
    return place


def split_evenly(text: str, most: int = PASSAGE_CHARACTERS) -> Iterator[str]:
    """Pieces of about equal length, none over `most` characters, which together are the whole text."""
    start = 0
    while (left := len(text) - start) > most:
        size = left // (1 + left * 6 // (5 * most))
        stop = break_near(text, start + size, size // 5)
        yield text[start:stop]
        start = stop
    yield text[start:]


def title_and_body(title: str | None, text: str | None) -> tuple[str, str]:
    """With no text, the title is all there is to find, and so is the body."""
    title, text = (title or "").strip(), (text or "").strip()
    return (title, text) if text and len(title) <= TITLE_CHARACTERS else ("", titled(title, text))


def titled(title: str | None, text: str | None) -> str:
    return "\n".join(part for part in (title, text) if part)


def passages(title: str | None, text: str | None, tokenizer: Callable[[str], tuple[Any, bool]]) -> list[Passage]:
    """At least one. A passage that is over the tokenizer's limit is split again."""
    title, body = title_and_body(title, text)
    found, pending = [], [piece.strip() for piece in split_evenly(body)][::-1]
    while pending:
        tokens, cut = tokenizer(titled(title, piece := pending.pop()))
        if cut and len(piece) > _SHORTEST:
            pending += [part.strip() for part in split_evenly(piece, len(piece) * 3 // 4)][::-1]
        elif piece and tokens:
            found.append(Passage(piece, tokens, cut))
    return found or [Passage(body, [], False)]
