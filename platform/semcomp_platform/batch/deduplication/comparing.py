"""Comparing two texts passage by passage, so that one changed word is not lost in a long text.

The sentences that they share are set aside. Each of the others must have a counterpart, which passes the rules
and then the matcher.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from semcomp_platform.batch.deduplication.passages import Passage
from semcomp_platform.batch.deduplication.rules import differ
from semcomp_platform.batch.deduplication.wording import FUNCTION_WORDS, Glossary

WHOLE_WORDS, CONTEXT_WORDS, MOST_WORDS = 48, 12, 120
"""The matcher reads a sentence whole up to the first; else each change with its context, up to the last."""
_GRAMMAR = FUNCTION_WORDS - {"in", "on", "at", "for", "with", "from"}


class Change(NamedTuple):
    start: int
    stop: int
    second_start: int
    second_stop: int


def _changes(first: list[str], second: list[str], apart: int = 0) -> list[Change]:
    """Changes with at most `apart` equal items between them are one."""
    found: list[Change] = []
    for tag, *ends in Levenshtein.opcodes(first, second, score_hint=32).as_list():
        if tag != "equal":
            if found and ends[0] - found[-1].stop <= apart:
                found[-1] = found[-1]._replace(stop=ends[1], second_stop=ends[3])
            else:
                found.append(Change(*ends))
    return found


def _windows(first: Passage, second: Passage) -> Iterator[tuple[Passage, Passage]]:
    if max(len(first.chunks), len(second.chunks)) <= WHOLE_WORDS:
        yield first, second
        return
    ours, theirs = ([chunk.folded for chunk in passage.chunks] for passage in (first, second))
    for start, stop, second_start, second_stop in _changes(ours, theirs, CONTEXT_WORDS):
        before = min(start, second_start, CONTEXT_WORDS)
        yield (
            first.part(start - before, stop + CONTEXT_WORDS),
            second.part(second_start - before, second_stop + CONTEXT_WORDS),
        )


def _content(passage: Passage) -> set[str]:
    return set(passage.words) - FUNCTION_WORDS


def _readable(text: str, glossary: Glossary) -> bool:
    """An English text may hold a line of code, or a sentence in another language."""
    return bool((wording := glossary.wording(text)) and wording.readable)


def has_other_words(first: str, second: str, glossary: Glossary) -> bool:
    """Whether they differ in more than their words' order and inflection, and the grammar that goes with those."""
    ours, theirs = ({word for chunk in text.split() for word in glossary[chunk].words} for text in (first, second))
    return not ours ^ theirs <= _GRAMMAR


def differing_passages(first: list[Passage], second: list[Passage], glossary: Glossary) -> list[tuple[str, str]] | None:
    """From two texts' sentences, the pairs that the matcher must confirm. None if the texts are no copies anyway."""
    found = []
    for change in _changes([one.folded for one in first], [one.folded for one in second]):
        ours, theirs = first[change.start : change.stop], second[change.second_start : change.second_stop]
        if not (ours and theirs):
            return None
        if len(ours) != len(theirs):
            # Sentences may be split or joined, but then no word may be added, lest a whole sentence be.
            ours, theirs = [Passage.joined(ours)], [Passage.joined(theirs)]
            if _content(ours[0]) != _content(theirs[0]):
                return None
        for one, other in chain.from_iterable(map(_windows, ours, theirs)):
            pair, is_whole = (" ".join(one.written), " ".join(other.written)), [one] == first
            if max(len(one.chunks), len(other.chunks)) > MOST_WORDS or differ(one, other):
                return None
            if not (is_whole or all(_readable(text, glossary) for text in pair)):
                return None
            found.append(pair)
    return found
