"""What a word's spelling says for certain and its vector does not: that it is the same word, a number or a negation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcomp.structure.trees import Indices
from semcomp.text.edits.english import NEGATIONS

_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
DIGITS = {word: str(number) for number, word in enumerate(f"{_UNITS} seventeen eighteen nineteen".split())}
DIGITS |= {word: str(10 * number) for number, word in enumerate(_TENS.split(), 2)}
DIGITS |= {word: f"{n}{word[-2:]}" for n, word in enumerate(_ORDINALS.split(), 1)}
MAGNITUDES = ("dozen", "hundred", "thousand", "million", "billion", "trillion")
_MONTHS = "january february march april may june july august september october november december"
MONTHS = _MONTHS.split()
WEEKDAYS = [f"{stem}day" for stem in ("mon", "tues", "wednes", "thurs", "fri", "satur", "sun")]

_CONTRACTED = "is are was were do does did has have had could would should"
_SPELLINGS = DIGITS | {month[:3]: month for month in MONTHS} | {f"{word}n": word for word in _CONTRACTED.split()}
_SPELLINGS |= {"an": "a", "%": "percent", "&": "and"}
_NUMBER, _DATE, _NEGATION = 1, 2, 3
_CLASSES = dict.fromkeys([*DIGITS, *MAGNITUDES], _NUMBER) | dict.fromkeys([*MONTHS, *WEEKDAYS], _DATE)
_CLASSES |= dict.fromkeys([*NEGATIONS, "cannot", "unable", "non"], _NEGATION)
_CLASSES |= {verb + end: _NEGATION for verb in ("fail", "lack") for end in ("", "s", "ed", "ing")}

BEFORE, AFTER = 8, 4
"""A negation is felt by a word if it stands at most so many tokens before it, or after."""
FLAGS = 5


class WordClasses(NamedTuple):
    """keys:  [tokens] equal for two spellings of one word, such as "3" and "three", or "not" and the "t" of "don't"
    flags: [tokens, `FLAGS`] whether it is a number, a month or weekday, or a negation; and the nearness of the nearest
           negation before it and after it in its sentence, which falls evenly from 1 to 0
    """

    keys: Indices
    flags: NDArray[np.float32]


def word_classes(words: Sequence[str], tokens: Indices, offsets: Indices) -> WordClasses:
    """Of sentences as `Sentences` has them."""
    known = {"not": 0, "'": 1, "t": 2}
    spellings = [_SPELLINGS.get(word, word) for word in map(str.lower, words)]
    keys = np.array([known.setdefault(word, len(known)) for word in spellings], np.int64)[tokens]
    classes = np.array([word[0].isdigit() or _CLASSES.get(word, 0) for word in spellings], np.int64)[tokens]
    places, lengths = np.arange(len(tokens)), np.diff(offsets)
    starts, stops = offsets[:-1].repeat(lengths), offsets[1:].repeat(lengths)
    contracted = (keys == 2) & (np.roll(keys, 1) == 1) & (places > starts)
    keys[contracted], classes[contracted] = 0, _NEGATION

    flags = np.zeros((len(tokens), FLAGS), np.float32)
    flags[:, :3] = classes[:, None] == (_NUMBER, _DATE, _NEGATION)
    negations = np.concatenate([[-1], np.flatnonzero(classes == _NEGATION), [len(tokens)]])
    before, after = negations[negations.searchsorted(places) - 1], negations[negations.searchsorted(places, "right")]
    flags[:, 3] = (before >= starts) * (1 - (places - before - 1) / BEFORE).clip(0)
    flags[:, 4] = (after < stops) * (1 - (after - places - 1) / AFTER).clip(0)
    return WordClasses(keys, flags)
