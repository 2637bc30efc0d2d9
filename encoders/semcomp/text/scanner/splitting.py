"""A batch of texts to its distinct words and its tokens, as `BasicTokenizer` gives them."""

import unicodedata
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from semcomp.native.rows import kernel
from semcomp.structure.trees import Indices
from semcomp.text.normalization.normalizer import SUSPECT_MARKS, normalizer
from semcomp.text.scanner.characters import (
    ALONE,
    BLANK,
    COMBINING,
    ENDS_IN_MARK,
    FLAGS,
    FOLDED,
    SYLLABIC,
    TABLE,
    UNSUPPORTED,
    VERSION,
    WIDTH,
    learn,
)
from semcomp.text.scanner.normalizing import Breaks, normalize
from semcomp.text.scanner.strings import SPACE, Codes, Strings, empty_slots, slot_of, text_of
from semcomp.text.segmentation import syllable_spans
from semcomp.text.tokenizers.basic import LONGEST_WORD

_STAND_IN = SUSPECT_MARKS[0]
"""For a text that the kernel is to hand back."""


class Scanned(NamedTuple):
    """`read` says which of the texts these are. The rest is as in `Sentences`; a word may be in none of them."""

    read: Indices
    words: Strings
    tokens: Indices
    offsets: Indices

    def spellings(self) -> list[str]:
        return text_of(self.words.codes).split(" ")[:-1]


@kernel
def _split(
    codes: Codes, breaks: Breaks, bounds: Indices, limit: int, table: Codes, slots: Codes, spelt: Codes, out: Indices
) -> tuple[int, int]:
    """Fills `spelt` and `out`'s rows, and gives the numbers of texts that it read and of words."""
    read, starts, tokens, offsets = out[0], out[1], out[2], out[3]
    texts = words = 0
    for index in range(len(bounds)):
        before, end, count = BLANK, starts[words], offsets[texts]
        for place in range(bounds[index, 0], bounds[index, 1]):
            code = codes[place]
            flags = table[code, FLAGS]
            if (
                flags & UNSUPPORTED
                or (flags & COMBINING and before & ENDS_IN_MARK)
                or end - starts[words] > LONGEST_WORD
            ):
                count = 0
                break
            if end > starts[words] and (breaks[place] or (flags | before) & (BLANK | ALONE)):
                slot = slot_of(spelt, starts[words], end, slots, spelt, starts)
                if slots[slot] < 0:
                    slots[slot], spelt[end], starts[words + 1] = words, SPACE, end + 1
                    words += 1
                tokens[count], count, end = slots[slot], count + 1, starts[words]
            for column in range(FOLDED, FOLDED + WIDTH):
                if table[code, column]:
                    spelt[end], end = table[code, column], end + 1
            before = flags
        if 0 < count - offsets[texts] <= limit:
            read[texts], offsets[texts + 1] = index, count
            texts += 1
    return texts, words


def _part_syllables(codes: Codes, breaks: Breaks) -> None:
    """The pattern sees only the runs that it could match, each with a space after it."""
    inside = TABLE[codes, FLAGS] & (SYLLABIC | COMBINING) != 0
    places = np.flatnonzero(inside | np.roll(inside, 1))
    spans = syllable_spans(text_of(np.where(inside[places], codes[places], SPACE)))
    breaks[places[np.fromiter(chain.from_iterable(spans), np.int64)]] = True


def _normalized(texts: Sequence[str], version: int) -> tuple[Codes, Breaks, Indices]:
    """The texts' characters, the breaks between those, and each text's start and stop."""
    ready, flags = texts, 0
    if not (is_ascii := all(map(str.isascii, texts))):
        is_ready = partial(unicodedata.is_normalized, "NFC") if version >= VERSION else str.isascii
        ready = [text if is_ready(text) else _STAND_IN for text in texts]
    given = Strings.of(ready)
    if not is_ascii:
        flags = learn(given.codes)
    most = len(given.codes) * (1 if is_ascii else WIDTH)
    codes, breaks, bounds = np.empty(most, np.int32), np.zeros(most, bool), np.zeros((len(texts), 2), np.int64)
    size = normalize(*given, TABLE, codes, breaks, bounds)
    codes, breaks = codes[:size], breaks[:size]
    if version >= VERSION and not bounds[:, 1].all():
        rest = np.flatnonzero(bounds[:, 1] == 0)
        more = Strings.of([normalizer()(texts[index]) for index in rest.tolist()])
        flags |= learn(more.codes)
        bounds[rest, 0], bounds[rest, 1] = size + more.starts[:-1], size + more.starts[1:]
        codes, breaks = np.concatenate([codes, more.codes]), np.concatenate([breaks, np.zeros(len(more.codes), bool)])
    if flags & SYLLABIC:
        _part_syllables(codes, breaks)
    return codes, breaks, bounds


def scan(texts: Sequence[str], max_tokens: int, version: int) -> Scanned:
    """`version` is the normaliser's.

    It leaves a text that is blank or over `max_tokens`, or has a control character or a word of over 100. Under an
    earlier version than 2 it reads only ASCII that no stage would change.
    """
    codes, breaks, bounds = _normalized(texts, version)
    spelt, out = np.empty((WIDTH + 1) * len(codes), np.int32), np.zeros((4, len(codes) + 1), np.int64)
    count, words = _split(codes, breaks, bounds, max_tokens, TABLE, empty_slots(len(codes)), spelt, out)
    read, starts, tokens, offsets = out
    return Scanned(
        read[:count],
        Strings(spelt[: starts[words]], starts[: words + 1]),
        tokens[: offsets[count]],
        offsets[: count + 1],
    )
