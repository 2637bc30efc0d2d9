"""Distinct words to their pieces, as `WordPieces.cut` gives them."""

import sys
from collections.abc import Mapping, Sequence
from string import punctuation

import numpy as np

from semcomp.native.rows import kernel
from semcomp.structure.trees import Indices
from semcomp.text.scanner.characters import ALONE, BLANK, COMBINING, FLAGS, TABLE, UNSUPPORTED, VERSION, learn
from semcomp.text.scanner.strings import Codes, Strings, codes_of, empty_slots, slot_of
from semcomp.text.tokenizers.basic import INSIDE, LONGEST_WORD

_PREFIX, _HASH_SIGN = len(INSIDE), ord(INSIDE[0])
Vocabulary = tuple[Codes, Codes, Indices, Codes, Codes]
"""The pieces' slots, codes and starts; for each character, the length of the longest piece that has it; their rows."""


@kernel
def _index(slots: Codes, codes: Codes, starts: Indices, reach: Codes) -> None:
    for piece in range(len(starts) - 1):
        start, stop = starts[piece], starts[piece + 1] - 1
        slots[slot_of(codes, start, stop, slots, codes, starts)] = piece
        for place in range(start, stop):
            reach[codes[place]] = max(reach[codes[place]], stop - start)


@kernel
def _row(word: Codes, start: int, stop: int, inside: bool, vocabulary: Vocabulary) -> int:
    """That of a stretch of the word, or -1. The mark of an inner piece is written over what comes before."""
    slots, codes, starts, _, rows = vocabulary
    first = start - _PREFIX if inside else start
    for place in range(first, start):
        word[place] = _HASH_SIGN
    piece = slots[slot_of(word, first, stop, slots, codes, starts)]
    return rows[piece] if piece >= 0 else -1


@kernel
def _cut_word(word: Codes, stop: int, vocabulary: Vocabulary, pieces: Indices, count: int) -> tuple[int, bool]:
    """Append the longest pieces from the left. Gives their new count, and whether any was the fallback's."""
    start, reach, fell_back = _PREFIX, vocabulary[3], False
    while start < stop:
        inside, end, row = start > _PREFIX, min(stop, start + reach[word[start]]) + 1, -1
        while row < 0 and end > start + 1:
            end -= 1
            row = _row(word, start, end, inside, vocabulary)
        if row < 0:
            row, fell_back = max(0, _row(word, start, end, not inside, vocabulary)), True
        pieces[count], count, start = row, count + 1, end
    return count, fell_back


@kernel
def _cut(codes: Codes, bounds: Indices, vocabulary: Vocabulary, table: Codes, kept: Codes, out: Indices) -> bool:
    """Fills `out` with the pieces and each word's start among them. Gives whether the plain pieces cut every word."""
    pieces, starts, reach, plain = out[0], out[1], vocabulary[3], True
    for word in range(len(bounds) - 1):
        first, length = starts[word], bounds[word + 1] - 1 - bounds[word]
        known = marks = in_ascii = 0
        for place in range(bounds[word], bounds[word] + length):
            code = codes[place]
            marks, in_ascii = marks + (table[code, FLAGS] & COMBINING != 0), in_ascii + (code < 128)
            if reach[code]:
                kept[_PREFIX + known], known = code, known + 1
        last, fell_back = _cut_word(kept, _PREFIX + known, vocabulary, pieces, first)
        spelt_out, count = last - first == known and not in_ascii, first
        for place in range(first, last):
            if pieces[place]:
                pieces[count], count = pieces[place], count + 1
        whole = count == last and (known == length or (known > 0 and in_ascii == length))
        if spelt_out and (marks > 1 or not whole):
            pieces[first], count = 0, first + 1
        elif not whole:
            pieces[count], count = 0, count + 1
        starts[word + 1], plain = count, plain and known == length and not fell_back
    return plain


class Cutter:
    """`version` is the normaliser's."""

    def __init__(self, rows: Mapping[str, int], version: int) -> None:
        pieces, reach = Strings.of(list(rows)), np.zeros(sys.maxunicode + 1, np.int32)
        reach[codes_of(punctuation)] = 1
        _index(slots := empty_slots(len(rows)), *pieces, reach)
        self.vocabulary, self.version = (slots, *pieces, reach, np.fromiter(rows.values(), np.int32)), version

    def __call__(self, words: Strings) -> tuple[Indices, Indices] | None:
        """Of words that `scan` gave. None if one needs the fallback of an earlier version."""
        out, kept = np.zeros((2, len(words.codes) + 1), np.int64), np.empty(_PREFIX + LONGEST_WORD, np.int32)
        if words.codes.max() > 127:
            learn(words.codes)
        if _cut(*words, self.vocabulary, TABLE, kept, out) or self.version >= VERSION:
            return out[0, : out[1, len(words.starts) - 1]], out[1, : len(words.starts)]
        return None

    def of_words(self, words: Sequence[str]) -> tuple[Indices, Indices] | None:
        """Of any tokenizer's. None also if `scan` would leave one of them, or split it at a space or a mark."""
        strings = Strings.of(list(map(str.lower, words)))
        lengths = np.diff(strings.starts) - 1
        if not words or lengths.max() > LONGEST_WORD or learn(strings.codes) & UNSUPPORTED:
            return None
        splits = np.add.reduceat(TABLE[strings.codes, FLAGS] & (ALONE | BLANK) != 0, strings.starts[:-1]) - 1
        return None if splits[lengths > 1].any() else self(strings)
