"""Plain texts to Treebank tokens in one compiled pass, with the result of `TreebankTokenizer`.

A text is plain if it is in ASCII, has nothing that the normaliser could change, and has no abbreviation or other rare
case of the tokenizer's rules. Most are. The others are split by the tokenizer itself.
"""

from collections.abc import Iterator, Sequence
from string import ascii_letters, digits, punctuation

import numpy as np
from numpy.typing import NDArray

from semcomp.native.jit import jit
from semcomp.native.rows import kernel
from semcomp.sentences import Sentences, cut_by_tokens
from semcomp.structure.trees import Indices, offsets_of
from semcomp.text.normalization.normalizer import SUSPECT_MARKS
from semcomp.text.normalization.rules import BARE
from semcomp.text.tokens import FIRST_WINDOW, Tokenizer, TreebankTokenizer

Bytes = NDArray[np.uint8]

_OTHER, _BLANK, _MARK, _DIGIT, _LETTER = range(5)
_KINDS = np.full(256, _OTHER, np.uint8)
for _kind, _characters in {_BLANK: " \t\n\r", _MARK: punctuation, _DIGIT: digits, _LETTER: ascii_letters}.items():
    _KINDS[list(_characters.encode())] = _kind
_KINDS[list(SUSPECT_MARKS.encode())] = _OTHER
_SPACE, _AMPERSAND, _APOSTROPHE, _QUOTE, _HYPHEN, _STOP, _N, _T = b" &'\"-.nt"
_IN_NUMBERS, _EXCLAIMING, _BEFORE_QUOTE = tuple(b".,:"), tuple(b"!?"), tuple(b"([{-")

_QUOTES = b"``''"
"""Every buffer starts with these two tokens, which no plain text spells."""
_FIRST_TEXT = len(_QUOTES)

_SUSPECT, _ITS, _AFTER_IT_IS, _ABBREVIATION, _CLITIC = (1 << bit for bit in range(5))
_WORDS = {
    _SUSPECT: [*BARE - {"its"}, "nt", "t", "cannot"],
    _ITS: ["its"],
    _AFTER_IT_IS: ["a", "an", "the", "not", "been", "also", "like", "so", "too"],
    _ABBREVIATION: ["mr", "mrs", "ms", "dr", "prof", "st", "jr", "sr", "vs", "inc", "bros", "etc", *ascii_letters],
    _CLITIC: ["s", "re", "ve", "ll", "d", "m"],
}
_LONGEST, _SLOTS = 8, 1021
_LONGEST_STEM = 12


def _roles_by_key() -> Indices:
    """[_SLOTS, 2] a hash table from a word's letters, as one number, to the sum of its roles."""
    table = np.zeros((_SLOTS, 2), np.int64)
    for role, words in _WORDS.items():
        for word in sorted(words):
            key = int.from_bytes(word.lower().encode())
            slot = key % _SLOTS
            while table[slot, 0] not in (0, key):
                slot = (slot + 1) % _SLOTS
            table[slot] = key, table[slot, 1] | role
    return table


_ROLES = _roles_by_key()


@kernel
def _run(text: Bytes, start: int, roles: Indices) -> tuple[int, int]:
    """Where the letters and digits from `start` on end, and their roles."""
    stop, key = start, 0
    while _KINDS[text[stop]] >= _DIGIT:
        key, stop = key << 8 | text[stop] | 32, stop + 1
    if not 0 < stop - start <= _LONGEST:
        return stop, 0
    slot = key % _SLOTS
    while roles[slot, 0] != 0 and roles[slot, 0] != key:
        slot = (slot + 1) % _SLOTS
    return stop, roles[slot, 1]


@kernel
def _word(text: Bytes, start: int, roles: Indices) -> tuple[int, bool]:
    """Where the word at `start` ends, or -1 if it is not plain; and whether n't follows."""
    place = start
    while True:
        stop, role = _run(text, place, roles)
        mark = text[stop]
        if role & _SUSPECT or (role & _ABBREVIATION and mark == _STOP):
            return -1, False
        if role & _ITS and mark == _SPACE and _run(text, stop + 1, roles)[1] & _AFTER_IT_IS:
            return -1, False
        if _KINDS[mark] != _MARK or _KINDS[text[stop + 1]] < _DIGIT:
            return stop, False
        if mark == _APOSTROPHE:
            end, role = _run(text, stop + 1, roles)
            negation = text[stop - 1] == _N and text[stop + 1] == _T and end == stop + 2
            if negation and place == start and 0 < stop - 1 - start <= _LONGEST_STEM:
                return stop - 1, True
            if role & _CLITIC:
                return stop, False
        elif mark != _HYPHEN:
            between_digits = _KINDS[text[stop - 1]] == _KINDS[text[stop + 1]] == _DIGIT
            if not (between_digits and mark in _IN_NUMBERS):
                return stop, False
        place = stop + 1


@kernel
def _scan_text(text: Bytes, start: int, stop: int, roles: Indices, spans: Indices) -> int:
    """The number of tokens that it puts in `spans`, or 0 if the text is not plain.

    A blank follows `stop`, and two end the buffer.
    """
    place, count, marks = start, 0, 0
    while place < stop:
        byte, end, negation = text[place], place + 1, False
        kind, first = _KINDS[byte], place
        if kind == _BLANK:
            place = end
            continue
        if kind >= _DIGIT:
            (end, negation), marks = _word(text, place, roles), 0
        elif kind == _OTHER or (byte == _AMPERSAND and text[end] != _SPACE):
            return 0
        elif byte == _APOSTROPHE and (text[end] == _APOSTROPHE or _KINDS[text[end]] >= _DIGIT):
            end, role = _run(text, end, roles)
            end, marks = end if role & _CLITIC and marks < 2 else -1, 0
        elif byte == text[end] == _STOP and text[end + 1] == _STOP and not marks:
            end, marks = place + 3, 3
        else:
            end += byte == text[end] == _HYPHEN or (byte in _EXCLAIMING and text[end] in _EXCLAIMING)
            marks += end - place
            if marks > 2:
                return 0
        if end < 0:
            return 0
        spans[count, 0], spans[count, 1] = first, end
        if byte == _QUOTE:
            opens = place == start or _KINDS[text[place - 1]] == _BLANK or text[place - 1] in _BEFORE_QUOTE
            first = 0 if opens and _KINDS[text[end]] != _BLANK else 2
            spans[count, 0], spans[count, 1] = first, first + 2
        count, place = count + 1, end
        if negation:
            spans[count, 0], spans[count, 1] = end, end + 3
            count, place = count + 1, end + 3
    return count


@jit(nogil=True)
def _scan(text: Bytes, lengths: Indices, limit: int, roles: Indices) -> tuple[Indices, Indices]:
    """The spans of the plain texts' tokens, and how many each text has; 0 if it is not plain, or over the limit."""
    spans, counts = np.empty((len(text), 2), np.int64), np.zeros(len(lengths), np.int64)
    start, found = _FIRST_TEXT, 0
    for index in range(len(lengths)):
        count = _scan_text(text, start, start + lengths[index], roles, spans[found:])
        counts[index] = count if count <= limit else 0
        start, found = start + lengths[index] + 1, found + counts[index]
    return spans[:found], counts


@jit(nogil=True)
def _distinct(text: Bytes, spans: Indices) -> tuple[Bytes, Indices]:
    """The distinct tokens with a space between them, and the index of each token among those."""
    size, room = 4, 0
    for token in range(len(spans)):
        room += spans[token, 1] - spans[token, 0] + 1
    while size < 2 * len(spans):
        size *= 2
    slots, tokens = np.full(size, -1, np.int32), np.empty(len(spans), np.int64)
    words, count, written = np.empty(room, np.uint8), 0, 0
    for token in range(len(spans)):
        start, length, slot = spans[token, 0], spans[token, 1] - spans[token, 0], 0
        for place in range(start, start + length):
            slot = (slot + text[place]) * 0x5851F42D4C957F2D
        slot = slot >> 40 & (size - 1)
        while slots[slot] >= 0:
            same, other = 0, spans[slots[slot], 0]
            if spans[slots[slot], 1] - other == length:
                while same < length and text[start + same] == text[other + same]:
                    same += 1
            if same == length:
                break
            slot = (slot + 1) & (size - 1)
        if slots[slot] >= 0:
            tokens[token] = tokens[slots[slot]]
            continue
        slots[slot], tokens[token], count = token, count, count + 1
        for place in range(length):
            words[written + place] = text[start + place]
        words[written + length], written = _SPACE, written + length + 1
    return words[: written - 1], tokens


def scans(tokenizer: Tokenizer) -> bool:
    return type(tokenizer) is TreebankTokenizer and tokenizer.normalizer_version <= 2


def scanned(tokenizer: Tokenizer, texts: Sequence[object]) -> Iterator[tuple[Indices, Sentences]]:
    """Batches, each with the indices of its texts. A text that is no string, or is blank or long, is in none."""
    short = [text if isinstance(text, str) and len(text) <= FIRST_WINDOW else "" for text in texts]
    plain = [text if text.isascii() else "" for text in short]
    joined = _QUOTES + " ".join(plain).encode() + b"  "
    lengths = np.fromiter(map(len, plain), np.int64, len(plain))
    spans, counts = _scan(np.frombuffer(joined, np.uint8), lengths, tokenizer.max_tokens, _ROLES)
    places, split = counts.nonzero()[0], {}
    for place in (counts == 0).nonzero()[0].tolist():
        tokens, cut = tokenizer(short[place])
        if tokens and not cut:
            split[place] = tokens
    counts = counts[places]
    if split:
        more = "".join(" ".join(tokens) + " " for tokens in split.values()).encode(errors="surrogatepass")
        stops = len(joined) + (np.frombuffer(more, np.uint8) == _SPACE).nonzero()[0]
        spans = np.concatenate([spans, np.stack([np.append(len(joined), stops[:-1] + 1), stops], axis=1)])
        places, counts = np.append(places, list(split)), np.append(counts, list(map(len, split.values())))
        joined += more
    text, offsets = np.frombuffer(joined, np.uint8), offsets_of(counts)
    for run in cut_by_tokens(counts):
        bounds = offsets[run.start : run.stop + 1]
        words, indices = _distinct(text, spans[bounds[0] : bounds[-1]])
        distinct = words.tobytes().decode(errors="surrogatepass").split(" ")
        yield places[run], Sentences(distinct, indices, bounds - bounds[0])
