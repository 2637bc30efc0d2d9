"""The terms by which keyword search finds a text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

import regex
from bm25s import stopwords
from Stemmer import Stemmer

from semcomp.features.languages import Shares, by_script
from semcomp.text.normalization.normalizer import normalizer
from semcomp.text.segmentation import folded, graphemes, has_unspaced, words

Weighted = list[tuple[str, float]]
"""Terms, each with its weight in a query. A document counts each once."""

CHARACTER_WEIGHT = 0.5
"""Of a single character, which is as often an initial, a list's number or half of a word as a name."""
NGRAM = 4
"""The character n-grams that stand for a stem in a language with no stemmer (McNamee and Mayfield 2004)."""

_STEMMED = "ar hy eu ca cs da nl en eo et fi fr de el hi hu id ga it lt ne no fa pl pt ro ru sr st es sv ta tr yi"
_STEMMERS = {code: code for code in _STEMMED.split()} | {"nn": "no", "ms": "id", "hr": "sr", "bs": "sr"}
_STOP_WORDS = {
    "da": stopwords.STOPWORDS_DANISH,
    "de": stopwords.STOPWORDS_GERMAN,
    "en": stopwords.STOPWORDS_EN,
    "es": stopwords.STOPWORDS_SPANISH,
    "fr": stopwords.STOPWORDS_FRENCH,
    "it": stopwords.STOPWORDS_ITALIAN,
    "nl": stopwords.STOPWORDS_DUTCH,
    "no": stopwords.STOPWORDS_NORWEGIAN,
    "pt": stopwords.STOPWORDS_PORTUGUESE,
    "ru": stopwords.STOPWORDS_RUSSIAN,
    "sv": stopwords.STOPWORDS_SWEDISH,
    "tr": stopwords.STOPWORDS_TURKISH,
}
_ELIDED = frozenset("cdjlmnst")
"""Lists of stop words have these for `l'` and the like, which `_CLITIC` removes."""
_TYPED_AS = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "ی": "ي", "ک": "ك"})
"""Letters that Unicode does not decompose, and what another keyboard has for them."""
_NO_TERMS = ("emphasis", "slashes", "emoji", "runs")
"""The normaliser's stages that change only what lies between terms."""

_LINE_BREAK = re.compile(r"[-\u00ad\u2010][ \t]*\r?\n[ \t]*(?=\w)")
_CLITIC = re.compile(r"(?<=[^\W\d])'[A-Za-z]\b|'[a-z](?![\w'])|\b[A-Za-z]'(?=[^\W\d]{2})")
_DOTTED = re.compile(r"\b[A-Za-z](?:\.[A-Za-z]\b)+")
_SIGNED = re.compile(r"(?<![A-Za-z0-9])(?:[A-Za-z]+\+\+|[A-Za-z]#)(?![A-Za-z])")
_SNAKE_CASE = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]+(?:_+[A-Za-z0-9]+)+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_DIGIT = re.compile(r"\d")
_ASCII_WORD = re.compile("[A-Za-z0-9]+")
_HANGUL = regex.compile(r"(\p{Hangul}+)")
_PICTURE = regex.compile(r"\p{Extended_Pictographic}|\p{Regional_Indicator}{2}")


@cache
def _stop_words(code: str) -> frozenset[str]:
    return frozenset(map(str.casefold, _STOP_WORDS.get(code, ()))) - _ELIDED


def _script(word: str) -> str:
    return "LATIN" if word.isascii() else unicodedata.name(next(filter(str.isalpha, word), "a"), "").partition(" ")[0]


def _bigrams(run: str) -> Weighted:
    """Single characters are terms too, for many are words."""
    characters = graphemes(unicodedata.normalize("NFKC", run))
    pairs = [(first + second, 1.0) for first, second in pairwise(characters)]
    return pairs + [(one, CHARACTER_WEIGHT) for one in characters]


def _ngrams(word: str) -> list[str]:
    """A space keeps each apart from a word of the same letters. A number or a code stays whole."""
    if len(word) < NGRAM or any(map(str.isdigit, word)):
        return [word]
    edged = f"<{word}>"
    return [f" {edged[start : start + NGRAM]}" for start in range(len(edged) + 1 - NGRAM)]


def _rejoined(before: str, after: str) -> str:
    return "".join(words(before[-40:])[-1:] + words(after[:40])[:1]) if before[-1:].strip() else ""


class Terms:
    """A word is read in each of the corpus's languages that is written in its script, with and without its accents.

    So no text's own language need be known, and a query has the terms of any document with the same words.
    """

    def __init__(self, shares: Shares) -> None:
        self.languages = {
            script: list(dict.fromkeys(_STEMMERS.get(code, "") for code in codes))
            for script, codes in by_script(shares).items()
        }
        """Each script's stemmers by their codes, with "" for n-grams."""
        codes = {code for codes in self.languages.values() for code in codes if code}
        self._stemmers = {code: Stemmer(code, 0) for code in codes}
        capitals = "".join(sorted({word.upper() for code in codes for word in _stop_words(code) if len(word) == 1}))
        self._opening = re.compile(rf"[A{capitals}](?= \w)(?<!\w.)(?<!\w[ -].)")

    def stem(self, word: str) -> str:
        """Of a word in lower case, by the commonest language of its script. With no stemmer it is the word."""
        code = self.languages.get(_script(word), [""])[0]
        return self._stemmers[code].stemWord(word) if code else word

    def __call__(self, text: str) -> Weighted:
        return [term for chunk in self.chunks(text) for term in self.of_chunk(chunk)]

    def chunks(self, text: str) -> list[str]:
        """What lies between spaces. A word that a hyphen breaks at a line's end comes both in parts and whole.

        Capitals that only open a sentence, or that a whole text is in, are taken off stop words.
        """
        if "\n" in text and len(lines := _LINE_BREAK.split(text)) > 1:
            text = " ".join([*lines, *(_rejoined(*pair) for pair in pairwise(lines))])
        text = normalizer(_NO_TERMS)(text)
        if text.isupper() and text.count(" ") > 2:
            return text.replace("İ", "i").lower().split()
        return self._opening.sub(lambda capital: capital[0].lower(), text).split()

    def of_chunk(self, chunk: str) -> Weighted:
        if chunk.isascii() and (word := chunk.strip('.,;:!?()[]"')).isalnum():
            return self._of_word(word)
        return list(self._parts(_CLITIC.sub(" ", chunk) if "'" in chunk else chunk))

    def _parts(self, chunk: str) -> Iterator[tuple[str, float]]:
        wholes = _SNAKE_CASE.findall(chunk) if "_" in chunk else []
        if "." in chunk:
            chunk = _DOTTED.sub(lambda letters: letters[0].replace(".", ""), chunk)
        if "++" in chunk or "#" in chunk:
            wholes += _SIGNED.findall(chunk)
            chunk = _SIGNED.sub(lambda name: name[0] if name[0][1].isalpha() else " ", chunk)
        if not chunk.isascii():
            wholes += _PICTURE.findall(chunk)
        yield from ((whole.lower(), 1.0) for whole in wholes)
        for word in _ASCII_WORD.findall(chunk) if chunk.isascii() else words(_HANGUL.sub(r" \1 ", chunk)):
            in_characters = not word.isascii() and (has_unspaced(word) or _HANGUL.match(word))
            yield from _bigrams(word) if in_characters else self._of_word(word)

    def _of_word(self, word: str) -> Weighted:
        """Its terms share one weight, less the part of each language in which it is a stop word."""
        if word.isascii():
            spellings = [word.lower()]
        else:
            lower = unicodedata.normalize("NFKC", word.replace("İ", "i")).casefold()
            plain = _DIGIT.sub(lambda digit: str(int(digit[0])), folded(lower).translate(_TYPED_AS))
            spellings = list(dict.fromkeys([lower, plain or lower]))
        codes = self.languages.get(_script(spellings[0]), [""])
        weights: dict[str, float] = {}
        share = (1 if len(word) > 1 else CHARACTER_WEIGHT) / len(codes)
        for code in codes:
            for term in (terms := self._read(word, spellings, code)):
                weights[term] = weights.get(term, 0) + share / len(terms)
        if word.islower() or len(humps := _CAMEL_HUMP.split(word)) == 1:
            return list(weights.items())
        return [*weights.items(), *(term for part in humps for term in self._of_word(part))]

    def _read(self, word: str, spellings: Sequence[str], code: str) -> list[str]:
        if spellings[0] in _stop_words(code):
            # As in "vitamin A" and "IT".
            return [word] if len(word) <= 2 and word.isupper() else []
        if code:
            return self._stemmers[code].stemWords(spellings)
        return [term for one in spellings for term in _ngrams(one)]
