"""Plain texts to word pieces in one compiled pass, with the result of `BasicTokenizer` and `WordPieces.cut`.

A text is plain if it is short, in ASCII, and has nothing that the normaliser could change. Most are. The others, and
those that are to be refused or cut, are left to the tokenizer.
"""

from collections.abc import Mapping, Sequence
from string import ascii_letters, digits, punctuation
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcomp.native.rows import kernel
from semcomp.structure.trees import Indices
from semcomp.text.basic import INSIDE, LONGEST_WORD
from semcomp.text.normalizer import CONTRACTED, SUSPECT_MARKS

_OTHER, _BLANK, _LETTER, _MARK = range(4)
_KINDS = np.full(128, _OTHER, np.uint8)
for _kind, _characters in ((_BLANK, " \t\n\r"), (_LETTER, ascii_letters + digits), (_MARK, punctuation)):
    _KINDS[list(_characters.encode())] = _kind
_KINDS[list(SUSPECT_MARKS.encode())] = _OTHER
_SPACE, _AMPERSAND, _APOSTROPHE, _N, _T = b" &'nt"

_LABEL, _FIRST_CHILD, _ROW, _CONTRACTED = range(4)
"""The columns of the trie. Its nodes are in breadth-first order, so one's children end where the next one's start."""


class Cut(NamedTuple):
    """Sentences as in `Sentences`, whose word w is `pieces[starts[w] : starts[w + 1]]`."""

    pieces: Indices
    starts: Indices
    tokens: Indices
    offsets: Indices


@kernel
def _cut_word(text: NDArray, start: int, stop: int, trie: NDArray, inside: int, pieces: Indices, count: int) -> int:
    """Append the longest pieces from the left. Gives their new count, or -1 if the word is not plain."""
    root = 0
    while start < stop:
        node, place, end = root, start, -1
        while place < stop:
            label = text[place] + 32 if 65 <= text[place] <= 90 else text[place] + 0
            child, last = trie[node, _FIRST_CHILD], trie[node + 1, _FIRST_CHILD]
            while child < last and trie[child, _LABEL] != label:
                child += 1
            if child == last:
                break
            node, place = child, place + 1
            if trie[node, _ROW] >= 0:
                pieces[count], end = trie[node, _ROW], place
        if end < 0 or (place == stop and trie[node, _CONTRACTED] and not _ends_negation(text, start)):
            return -1
        root, start, count = inside, end, count + 1
    return count


@kernel
def _ends_negation(text: NDArray, place: int) -> bool:
    """Whether this is the t of a word such as don't, spelt as the normaliser would."""
    ending = place >= 3 and text[place - 2] == _N and text[place - 1] == _APOSTROPHE and text[place] == _T
    return ending and 97 <= text[place - 3] <= 122 and (place + 1 == len(text) or text[place + 1] < 65)


@kernel
def _scan(joined: NDArray, lengths: Indices, limit: int, trie: NDArray, inside: int, out: Indices) -> tuple[int, int]:
    """Fills `out`'s rows, and gives the numbers of plain texts and of words."""
    pieces, starts, tokens, offsets, plain, recent = out[0], out[1], out[2], out[3], out[4], out[5]
    texts = words = stop = 0
    for index in range(len(lengths)):
        text, stop = joined[stop : stop + lengths[index]], stop + lengths[index]
        place, marks, count = 0, 0, offsets[texts]
        while place < len(text):
            kind, end = _KINDS[min(text[place], 127)], place + 1
            if kind == _BLANK:
                place = end
                continue
            while kind == _LETTER and end < len(text) and _KINDS[min(text[end], 127)] == _LETTER:
                end += 1
            marks = marks + 1 if kind == _MARK else 0
            entity = text[place] == _AMPERSAND and end < len(text) and text[end] != _SPACE
            if kind == _OTHER or marks == 3 or entity or end - place > LONGEST_WORD:
                break
            first = starts[words]
            last = _cut_word(text, place, end, trie, inside, pieces, first)
            if last < 0:
                break
            # A word of one piece is computed once, unless another has taken its slot.
            slot = pieces[first] % len(recent)
            word = recent[slot]
            single = word < words and last - first == 1 and starts[word + 1] - starts[word] == 1
            if not (single and pieces[starts[word]] == pieces[first]):
                recent[slot], word = words, words
                words += 1
                starts[words] = last
            tokens[count], count, place = word, count + 1, end
        if place == len(text) and 0 < count - offsets[texts] <= limit:
            plain[texts], offsets[texts + 1] = index, count
            texts += 1
    return texts, words


class Scanner:
    def __init__(self, rows: Mapping[str, int]) -> None:
        contracted = {word.decode() for word in CONTRACTED}
        entries = [*filter(str.isascii, rows), *contracted, INSIDE]
        nodes = sorted({entry[:size] for entry in entries for size in range(len(entry) + 1)})
        nodes.sort(key=len)
        places = {node: place for place, node in enumerate(nodes)}
        self.trie, self.inside = np.zeros((len(nodes) + 1, 4), np.int32), places[INSIDE]
        self.trie[1:-1, _LABEL] = [ord(node[-1]) for node in nodes[1:]]
        parents = [places[node[:-1]] for node in nodes[1:]]
        self.trie[:, _FIRST_CHILD] = 1 + np.searchsorted(parents, np.arange(len(nodes) + 1))
        self.trie[:-1, _ROW] = [rows.get(node, -1) for node in nodes]
        self.trie[[places[word] for word in contracted], _CONTRACTED] = 1

    def __call__(self, texts: Sequence[str], lengths: Indices, max_tokens: int) -> tuple[Indices, Cut]:
        """Which of the texts are plain, and those cut."""
        joined = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.int32)
        out = np.zeros((6, len(joined) + 1), np.int64)
        count, words = _scan(joined, lengths, max_tokens, self.trie, self.inside, out)
        return out[4, :count], Cut(out[0], out[1, : words + 1], out[2, : out[3, count]], out[3, : count + 1])
