"""Words, syllables and sentences in any script, and the folding of case and accents.

Scripts and categories are Unicode's, from `regex`. The patterns that the tokenizers use read alike in Oniguruma, so a
`tokenizer.json` can hold them, as it could not hold a dictionary of words. They are a part of version 2 of the
normaliser, and stored models depend on them.
"""

import re
import unicodedata

import regex

_OTHERS = r"\p{Han}\p{Yi}\p{Tai_Le}\p{New_Tai_Lue}\p{Tai_Tham}\p{Tai_Viet}\p{Javanese}\p{Balinese}"
UNSPACED = (
    rf"[[\p{{Hiragana}}\p{{Katakana}}ーｰﾞﾟ\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}{_OTHERS}]&&[\p{{L}}\p{{Nl}}]]"
)
"""A letter of a script that puts no spaces between words."""
ACCENT = r"[\p{Mn}&&[\p{Inherited}\p{Cyrillic}\p{Arabic}\p{Hebrew}\p{Syriac}]&&[^\u3099\u309a]]"
"""A mark that writers often leave out. The vowels of Hindi or Thai, and the voicing of kana, are none."""


def _tai(consonant: str, leading: str, vowel: str, tone: str, cluster: str, glide: str, silent: str) -> str:
    """A Thai or Lao syllable, by its spelling. A consonant ends one unless a vowel of its own follows."""
    sign, onset = f"[{vowel}{tone}]", f"(?:{cluster}|[{consonant}])"
    last = f"(?!{onset}(?:{sign}(?!{silent})|{glide[0]}(?!{sign})))[{consonant}]"
    middle = f"(?:[{glide}](?!{sign})|(?<=[ีืັີື]|[ีืັີື][{tone}])[{glide}])?"
    closed = f"(?:(?<![ะำະຳ]){last})?(?:[{consonant}]{{1,2}}[ิุ]?{silent})?"
    return rf"[{leading}]?{onset}{sign}*{middle}{closed}\p{{M}}*"


_SYLLABLES = [
    _tai("ก-ฮ", "เ-ไ", "ะ-ฺๅ็ํ", "่-๋", "[กขคตปพ]ร|[กขคปพผ]ล|[กขค]ว|ห[งญนมยรลว]", "อวย", "์"),
    _tai("ກ-ຮໜ-ໟ", "ເ-ໄ", "ະ-ຽໍ", "່-໋", "[ກຂຄ]ວ|ຫ[ງຍນມລວ]", "ອວຍ", "໌"),
    r"[ក-ឳ](?:្[ក-ឳ]|\p{M})*(?:[ក-អ](?:[់៍]|(?!\p{M})))?",
    r"[က-ဪ](?:္[က-ဪ]|\p{M}|[က-အ](?=့?[်္]))*",
    r"\p{Hiragana}[\p{Hiragana}ー\p{M}]{0,29}",
    r"[\p{Katakana}ー][\p{Katakana}ーｰﾞﾟ\p{M}]{0,29}",
    r".\p{M}*",
]
SYLLABLE = f"(?={UNSPACED})(?>{'|'.join(_SYLLABLES)})"
"""A token of an unspaced script: a syllable, a Han character, or a run of one kind of kana."""

STOP = r"(?!(?<=\d)．\d)[[\p{Sentence_Terminal}།]--[.?!‼⁉]]"
"""Another script's full stop, such as 。 or ।, which ends a sentence whatever follows."""
CLOSERS = "”’»)\\]）」』】》"
SENTENCE_END = regex.compile(rf"""[.?!]["'{CLOSERS}]*\s+|(?:{STOP})+[{CLOSERS}]*\s*""", regex.V1)
"""With any closing quotes, and the space after it."""

_WORD = regex.compile(rf"{UNSPACED}[{UNSPACED}\p{{M}}]*|(?!\p{{M}})[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]+", regex.V1)
_LETTERS = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]+"
_WHOLE_WORD = regex.compile(rf"(?!\p{{M}}){_LETTERS}(?:(?:['’ʼ´]|(?<=\d)[.,:](?=\d)){_LETTERS})*", regex.V1)
_UNSPACED, _ACCENTS, _SYLLABLE = (regex.compile(one, regex.V1) for one in (UNSPACED, f"{ACCENT}+", SYLLABLE))
_FROM_THAI_ON = re.compile(r"[\u0e00-\u1bff\u2e80-\U0003ffff]")
"""Far quicker to look for than `UNSPACED`, which it includes."""
_GRAPHEME = regex.compile(r"\X")
_AFTER_STOP = regex.compile(rf"(?:{STOP})+[{CLOSERS}]*\K", regex.V1)


def words(text: str) -> list[str]:
    """Runs of letters, digits and their marks, as they are written. A run in unspaced scripts is one, by itself."""
    return _WORD.findall(text)


def word_spans(text: str) -> list[tuple[int, int]]:
    """The words of its spaced scripts, as a reader sees them: `didn't` is one, and so is `3.50`."""
    return [found.span() for found in _WHOLE_WORD.finditer(text)]


def has_unspaced(text: str) -> bool:
    return not text.isascii() and bool(_FROM_THAI_ON.search(text) and _UNSPACED.search(text))


def graphemes(text: str) -> list[str]:
    """Each character with its marks."""
    return _GRAPHEME.findall(text)


def syllables(text: str) -> list[str]:
    """Those of its unspaced scripts."""
    return _SYLLABLE.findall(text)


def syllable_spans(text: str) -> list[tuple[int, int]]:
    return [found.span() for found in _SYLLABLE.finditer(text)]


def with_spaces(text: str) -> str:
    """With a space on each side of each of its `syllables`."""
    return _SYLLABLE.sub(r" \g<0> ", text) if has_unspaced(text) else text


def without_accents(text: str) -> str:
    return _ACCENTS.sub("", text)


def folded(text: str) -> str:
    """Without case, accents, or the variants of a letter's width and shape."""
    if text.isascii():
        return text.lower()
    plain = without_accents(unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold()))
    return unicodedata.normalize("NFC", plain.replace("\N{ARABIC TATWEEL}", ""))


def at_stops(text: str) -> list[str]:
    """The text, cut after each `STOP` and its closing quotes. No part is blank."""
    return [text] if text.isascii() else [part for part in map(str.strip, _AFTER_STOP.split(text)) if part] or [text]
