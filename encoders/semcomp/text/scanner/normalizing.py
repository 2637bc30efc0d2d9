"""The normaliser's work on ordinary text: variants of characters, and the edges of emoji.

A text that any other rule might change is found here, and goes through the normaliser itself.
"""

import numpy as np
from numpy.typing import NDArray

from semcomp.native.rows import kernel
from semcomp.structure.trees import Indices
from semcomp.text.normalization.normalizer import CONTRACTED
from semcomp.text.scanner.characters import (
    ALPHANUMERIC,
    BLANK,
    COMBINING,
    FLAG_LETTER,
    FLAGS,
    JOINS,
    PICTURE,
    RESPELT,
    SUSPECT,
    SYMBOL,
    TONE,
    VARIANT,
    WIDTH,
)
from semcomp.text.scanner.strings import Codes

Breaks = NDArray[np.bool_]
"""For each character, whether a token ends before it though no space is there."""

_AMPERSAND, _APOSTROPHE, _DOT, _N, _T = b"&'.nt"
_EMOJI = PICTURE | TONE | FLAG_LETTER
_MOST_MARKS, _MOST_COMBINING = 3, 30
"""In a row. The normaliser may shorten a longer run."""
_CONTRACTED = np.array([int.from_bytes(word) for word in sorted(CONTRACTED)], np.int64)
_LONGEST_CONTRACTED = max(map(len, CONTRACTED))


@kernel
def _is_contraction(text: Codes, start: int, stop: int) -> bool:
    """Whether the normaliser may mend this word. It leaves the t of a word such as don't."""
    if stop - start > _LONGEST_CONTRACTED:
        return False
    ends_negation = start >= 3 and text[start - 2] == _N and text[start - 1] == _APOSTROPHE and text[start] == _T
    if ends_negation and stop - start == 1 and 97 <= text[start - 3] <= 122:
        return False
    packed = found = 0
    for place in range(start, stop):
        packed = packed << 8 | text[place] | 32
    for index in range(len(_CONTRACTED)):
        found |= _CONTRACTED[index] == packed
    return found != 0


@kernel
def _needs_no_stage(text: Codes, table: Codes) -> bool:
    """But for that of emoji. The text is in NFC, and ends in a space."""
    before, word, marks, combining = BLANK, 0, 0, 0
    for place in range(len(text) - 1):
        code = text[place]
        flags, after = table[code, FLAGS], table[text[place + 1], FLAGS]
        if flags & SUSPECT or (code == _AMPERSAND and not after & BLANK):
            return False
        if flags & JOINS and not (before & (PICTURE | TONE) and after & PICTURE):
            return False
        word = word if before & ALPHANUMERIC else place
        if flags & ALPHANUMERIC and not after & ALPHANUMERIC and _is_contraction(text, word, place + 1):
            return False
        if not flags & (BLANK | JOINS):
            marks = marks + 1 if flags & SYMBOL else 0
        if marks > _MOST_MARKS or (marks == _MOST_MARKS and _DOT != code == text[place - 1] == text[place - 2]):
            return False
        combining = combining + 1 if flags & COMBINING else 0
        if combining > _MOST_COMBINING or (combining and before & _EMOJI):
            return False
        before = flags
    return True


@kernel
def _part_emoji(text: Codes, table: Codes, breaks: Breaks) -> None:
    before, flag_letters = BLANK, 0
    for place in range(len(text)):
        flags = table[text[place], FLAGS]
        flag_letters = flag_letters + 1 if flags & FLAG_LETTER else 0
        if flags & FLAG_LETTER:
            breaks[place] = flag_letters % 2 == 1
        elif flags & TONE:
            breaks[place] = not before & PICTURE
        elif (flags | before) & _EMOJI:
            breaks[place] = not (flags | before) & JOINS
        before = flags


@kernel
def _respell(text: Codes, table: Codes, out: Codes) -> int:
    """Gives the new length; or 0 if a mark follows a variant, for the result might not be in NFC."""
    size = 0
    for place in range(len(text)):
        code = text[place]
        if not table[code, FLAGS] & VARIANT:
            out[size], size = code, size + 1
        elif table[text[place + 1], FLAGS] & COMBINING:
            return 0
        else:
            for column in range(RESPELT, RESPELT + WIDTH):
                if table[code, column]:
                    out[size], size = table[code, column], size + 1
    return size


@kernel
def normalize(codes: Codes, starts: Indices, table: Codes, out: Codes, breaks: Breaks, bounds: Indices) -> int:
    """`Strings` in NFC go to `out`, whose length it gives. `bounds` gets each one's start and stop there.

    They stay 0 for a text that needs the normaliser.
    """
    size = 0
    for index in range(len(bounds)):
        stop = size + _respell(codes[starts[index] : starts[index + 1]], table, out[size:])
        if stop > size and _needs_no_stage(out[size:stop], table):
            _part_emoji(out[size:stop], table, breaks[size:stop])
            bounds[index, 0], bounds[index, 1], size = size, stop, stop
    return size
