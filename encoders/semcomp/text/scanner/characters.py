"""What the normaliser and `BasicTokenizer` do with each character, as a table for kernels.

A character's row is filled when a text first has it, by asking the tokenizer itself. So the table agrees with the
installed `tokenizers`, whichever version of Unicode that has.
"""

import sys
import unicodedata

import numpy as np
import regex

from semcomp.text.normalization.normalizer import SUSPECT_MARKS
from semcomp.text.normalization.rules import CHARACTERS, FLAG_LETTERS, JOINER, PICTURES, TONES
from semcomp.text.scanner.strings import Codes, codes_of
from semcomp.text.segmentation import UNSPACED
from semcomp.text.tokenizers.basic import CLEANING, basic_words

VERSION = 2
"""Of the normaliser. On ASCII that no stage would change, the earlier ones agree with it."""

FLAGS, FOLDED, RESPELT, WIDTH = 0, 1, 4, 3
"""The columns. The tokenizer's spelling and the normaliser's each take `WIDTH` of them, padded with zeros."""
TABLE = np.zeros((sys.maxunicode + 1, RESPELT + WIDTH), np.int32)

SEEN, BLANK, ALONE, SYLLABIC, COMBINING, ENDS_IN_MARK, UNSUPPORTED = (1 << bit for bit in range(7))
"""To the tokenizer. `ALONE` is a token by itself, and `SYLLABIC` a letter of a run that is cut into syllables.
`ENDS_IN_MARK` decomposes, and leaves a mark that NFD may exchange with the next."""
VARIANT, SUSPECT, ALPHANUMERIC, SYMBOL, PICTURE, TONE, FLAG_LETTER, JOINS = (1 << bit for bit in range(7, 15))
"""To the normaliser. It respells a `VARIANT`, and a `SUSPECT` can call for a stage. `ALPHANUMERIC` is in ASCII."""

_EMOJI_PARTS = {
    flag: regex.compile(f"[{characters}]")
    for flag, characters in {PICTURE: PICTURES, TONE: TONES, FLAG_LETTER: FLAG_LETTERS, JOINS: JOINER}.items()
}
_UNSPACED, _KANA = regex.compile(UNSPACED, regex.V1), regex.compile(r"[\p{Hiragana}\p{Katakana}]")


def _to_normalizer(character: str) -> int:
    flags = sum(flag for flag, pattern in _EMOJI_PARTS.items() if pattern.match(character))
    if not (character.isspace() or flags & JOINS) and (flags or unicodedata.category(character)[0] not in "LMN"):
        flags |= SYMBOL
    if character.isascii() and character.isalnum():
        flags |= ALPHANUMERIC
    return flags | (VARIANT if character in CHARACTERS else 0) | (SUSPECT if character in SUSPECT_MARKS else 0)


def _to_tokenizer(character: str, is_emoji: bool) -> tuple[int, str]:
    """Its flags and its folded spelling."""
    category = unicodedata.category(character)
    if category == "Cs" or (category == "Cn" and not is_emoji):
        return UNSUPPORTED, ""
    cleaned = CLEANING.normalize_str(character)
    if not cleaned:
        # To drop a control character can join a run of syllables. The normaliser leaves a joiner only inside an emoji.
        return (0 if character == JOINER else UNSUPPORTED), ""
    match basic_words(f"a{character}a", VERSION):
        case ["a", "a"]:
            return BLANK, ""
        case ["a", folded, "a"]:
            flags = SYLLABIC if cleaned == character and _UNSPACED.match(character) else ALONE
        # Punctuation that is too new for the splitter stays in its word, and the fallback then cannot cut that.
        case [word] if category[0] != "P":
            flags, folded = COMBINING if category[0] == "M" else 0, word[1:-1]
        case _:
            return UNSUPPORTED, ""
    # A symbol such as ㋐ goes on a run of kana, though it starts none.
    if len(folded) > WIDTH or folded != folded.lower() or (_KANA.match(character) and not flags & SYLLABIC):
        return UNSUPPORTED, ""
    ends_in_mark = folded not in ("", character) and unicodedata.combining(folded[-1])
    return flags | (ENDS_IN_MARK if ends_in_mark else 0), folded


def _fill(code: int) -> None:
    character = chr(code)
    flags = _to_normalizer(character)
    more, folded = _to_tokenizer(character, bool(flags & PICTURE))
    for column, spelling in ((FOLDED, folded), (RESPELT, CHARACTERS.get(character, ""))):
        TABLE[code, column : column + len(spelling)] = codes_of(spelling)
    # Last, for another thread may be reading.
    TABLE[code, FLAGS] = SEEN | flags | more


def learn(codes: Codes) -> int:
    """Fill the rows of those that are new. Gives the union of their flags."""
    if not (flags := TABLE[codes, FLAGS]).all():
        for code in set(codes[flags == 0].tolist()):
            _fill(code)
        flags = TABLE[codes, FLAGS]
    return int(np.bitwise_or.reduce(flags))


learn(np.arange(128, dtype=np.int32))
