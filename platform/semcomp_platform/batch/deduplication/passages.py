"""A text as sentences, which keep both their spelling and how they are read."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from semcomp_platform.batch.deduplication.wording import Chunk, Glossary, literals_of

_STOP = re.compile(r"[.?!…][\"'”’)\]]*$")
_ABBREVIATION = re.compile(
    r"\W*(?:(?:[^\W\d]\.)+|(?:mrs?|ms|dr|prof|st|jr|sr|vs|inc|corp|co|ltd|gen|gov|sen|rep|mt|fig|ph\.d)\.)", re.I
)
_OPENS = re.compile(r"[.?!:\"“]$|^\W*$")


class Passage(NamedTuple):
    """What stands between its spaces: as written, and as read."""

    written: list[str]
    chunks: list[Chunk]

    @property
    def words(self) -> list[str]:
        return [word for chunk in self.chunks for word in chunk.words]

    @property
    def folded(self) -> str:
        return " ".join(chunk.folded for chunk in self.chunks).rstrip(" .!")

    @property
    def literals(self) -> str:
        return literals_of((chunk.counted for chunk in self.chunks), (chunk.rare for chunk in self.chunks))

    @property
    def names(self) -> set[str]:
        """The words that have a capital inside a sentence."""
        return {
            word
            for before, written, chunk in zip(self.written, self.written[1:], self.chunks[1:], strict=False)
            if written[0].isupper() and not _OPENS.search(before)
            for word in chunk.words
        }

    def part(self, start: int, stop: int) -> "Passage":
        return Passage(self.written[start:stop], self.chunks[start:stop])

    @classmethod
    def joined(cls, passages: Sequence["Passage"]) -> "Passage":
        return cls(*(list(chain.from_iterable(values)) for values in zip(*passages, strict=True)))


def sentences(text: str, glossary: Glossary) -> list[Passage]:
    whole = Passage(written := text.split(), [glossary[one] for one in written])
    ends = [
        place
        for place, one in enumerate(written[:-1], 1)
        if not one.isalpha() and _STOP.search(one[-8:]) and not _ABBREVIATION.fullmatch(one)
    ]
    parts = map(whole.part, [0, *ends], [*ends, len(written)])
    return [part for part in parts if any(chunk.words for chunk in part.chunks)]
