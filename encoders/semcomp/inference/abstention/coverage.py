"""How much of a text a model knows, and whether that is enough to label it.

Two things are judged. Too many of the letters may be in scripts that the training texts are not written in. Or too few
of the words may be known: each adds to the `support` or to the `doubt`, and support / (support + doubt) must reach the
model's floor. The weights are rounded log-odds of English, typos and names included, against German and Spanish.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from string import ascii_lowercase, punctuation
from typing import NamedTuple, Self

from semcomp.features.ngrams import hashed
from semcomp.io.files import read_json, write_json

FILE = "coverage.json"
EMOJI = "Emoji"
_SETS = "scripts", "commonest", "common", "mixed_in"

_PRIOR, _KNOWN = 4.0, 1.0
"""The support that any text starts with, and that of a known word."""
_COMMONEST = (1.0, 1.0, 3.5, 2.0)
"""That of one of the commonest words, by its length: 1, 2, 3 or more. Those of three letters are function words."""
_UNKNOWN, _NAME, _NO_NAME = 2.0, 1.1, 2.6
"""The doubt of an unknown word; and inside a text that has capitals, of one that starts with a capital or does not."""
_TYPO, _CHANCE = 0.5, 1.5
"""That of a word one edit from a known one, and that of a known word that is short and not common."""
_ALWAYS_ALLOWED = 2
"""So many unknown words say nothing of a text's language."""
_SHORT = 3
"""Other languages have many of the words of up to this many letters, by chance."""
_STRAY_LETTERS = 10
_MOST_TYPOS, _TYPO_LENGTHS = 6, range(4, 15)
_IN_AN_ADDRESS = frozenset("@#/\\_=")
_ELONGATED = re.compile(r"(.)\1\1+")
_SCRIPTS = {"Cjk": "Han", "Ideographic": "Han", "Hiragana": "Kana", "Katakana": "Kana", "Katakana-Hiragana": "Kana"}

Knows = Callable[[Sequence[str]], Iterable[bool]]
"""Whether a model knows each of some words."""


def script_of(letter: str) -> str:
    """By the first word of its name in Unicode."""
    first = unicodedata.name(unicodedata.normalize("NFKD", letter)[0], "Unnamed").partition(" ")[0].title()
    return _SCRIPTS.get(first, first)


class Spelling(NamedTuple):
    """A token without the punctuation at its ends, the script of its middle letter, and its letters' width in print.

    It is `plain` if it has only letters and their marks, so no number, address or compound.
    """

    word: str
    script: str
    width: int
    plain: bool

    @classmethod
    def of(cls, token: str) -> Self:
        if (word := token.strip(punctuation)).isascii() and word.isalpha():
            return cls(word, "Latin", len(word), token[0] not in "@#")
        if not (letters := list(filter(str.isalpha, word))):
            return cls(word, EMOJI if word and unicodedata.category(word[0]) == "So" else "", 0, False)
        width = sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in letters)
        plain = all(unicodedata.category(character)[0] in "LM" for character in word)
        return cls(word, script_of(letters[len(letters) // 2]), width, plain)


Spellings = dict[str, Spelling]


def spellings_of(texts: Iterable[Sequence[str]]) -> Spellings:
    """Of each distinct token that has a letter or is an emoji."""
    return {token: found for token in set(chain.from_iterable(texts)) if (found := Spelling.of(token)).script}


def _unknown(spellings: Spellings, knows: Knows) -> set[str]:
    known = knows([spelling.word for spelling in spellings.values()])
    return {token for token, is_known in zip(spellings, known, strict=True) if not is_known}


def _one_edit_away(word: str) -> Iterator[str]:
    for place in range(len(word) + 1):
        before, here, after = word[:place], word[place : place + 1], word[place + 1 :]
        yield from (before + after, before + after[:1] + here + after[1:])
        yield from (before + letter + rest for letter in ascii_lowercase for rest in (after, here + after))


class Word(NamedTuple):
    """`support` is what it adds if it is `known`."""

    spelling: Spelling
    known: bool
    support: float


class Evidence(NamedTuple):
    """Of a text's words in the model's scripts. `unknown` has the doubt of each of those."""

    words: int
    support: float
    short: int
    unknown: list[tuple[str, float]]

    @classmethod
    def of(cls, words: Sequence[Word], scripts: frozenset[str]) -> Self:
        count, support, short, unknown = 0, _PRIOR, 0, []
        cased = any(word.spelling.word[0].isupper() for word in words)
        for (word, script, _, plain), known, added in words:
            if plain and script in scripts:
                if known:
                    support, short = support + added, short + (not added and len(word) <= _SHORT)
                elif count and word[0].isupper():
                    unknown.append((word, _NAME))
                else:
                    unknown.append((word, _NO_NAME if count and cased else _UNKNOWN))
                count += 1
        return cls(count, support, short, unknown)

    @property
    def share(self) -> float:
        """A short word that is not common adds to the doubt only beside an unknown one."""
        if len(self.unknown) <= _ALWAYS_ALLOWED:
            return 1.0
        doubts = [doubt for _, doubt in self.unknown if doubt]
        return self.support / (self.support + sum(doubts) + _CHANCE * min(self.short, len(doubts)))

    def without_typos(self, knows: Knows) -> Self:
        """Only a short text can be lost for its typos alone, so no other's are looked for."""
        if len(self.unknown) > _MOST_TYPOS:
            return self

        def lessened(word: str, doubt: float) -> float:
            if _ELONGATED.search(word) and any(knows([_ELONGATED.sub(kept, word) for kept in (r"\1", r"\1\1")])):
                return 0.0
            is_typo = word.isascii() and len(word) in _TYPO_LENGTHS and any(knows([*_one_edit_away(word)]))
            return _TYPO if is_typo else doubt

        return self._replace(unknown=[(word, lessened(word.lower(), doubt)) for word, doubt in self.unknown])


@dataclass(frozen=True)
class Coverage:
    """scripts:   those that the model learned from
    commonest: the hashes of its few dozen commonest words, and `common` those of a few hundred
    mixed_in:  scripts that may fill most of a text that has a letter of `scripts` too
    floor:     the least `Evidence.share` of a text that it labels
    """

    scripts: frozenset[str]
    commonest: frozenset[int] = frozenset()
    common: frozenset[int] = frozenset()
    mixed_in: frozenset[str] = frozenset()
    floor: float = 0.0

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, {"floor": self.floor} | {name: sorted(getattr(self, name)) for name in _SETS})

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = read_json(folder / FILE)
        return cls(floor=stored["floor"], **{name: frozenset(stored[name]) for name in _SETS})

    def words(self, texts: Sequence[Sequence[str]], knows: Knows) -> list[list[Word]]:
        """Each text's words and emoji, without the parts of handles, hashtags and paths that a tokenizer split off."""
        spellings = spellings_of(texts)
        return self._words(texts, spellings, _unknown(spellings, knows))

    def _words(self, texts: Sequence[Sequence[str]], spellings: Spellings, unknown: set[str]) -> list[list[Word]]:
        """`spellings` and `unknown` may have other texts' tokens too."""
        met, found = list(spellings.keys() & chain.from_iterable(texts)), dict[str, Word]()
        for token, key in zip(met, hashed(spellings[token].word.lower() for token in met).tolist(), strict=True):
            spelling = spellings[token]
            if key in self.commonest:
                found[token] = Word(spelling, True, _COMMONEST[min(spelling.width, len(_COMMONEST)) - 1])
            elif key in self.common:
                found[token] = Word(spelling, True, _KNOWN)
            else:
                telling = spelling.width > _SHORT + 1 or spelling.script != "Latin"
                found[token] = Word(spelling, token not in unknown, _KNOWN if telling else 0.0)
        return [
            [
                found[token]
                for before, token in pairwise(["", *tokens])
                if token in found and not (before in _IN_AN_ADDRESS and token.isascii())
            ]
            for tokens in texts
        ]

    def strange_script(self, words: Sequence[Word]) -> str | None:
        """The script that keeps a text from being read. A name or a quotation in one does not, nor do emoji in text."""
        if not (strange := [word for word in words if word.spelling.script not in self.scripts]):
            return None
        widths = Counter[str]()
        for word in strange:
            widths[word.spelling.script] += word.spelling.width
        if not (familiar := sum(word.spelling.width for word in words) - widths.total()) and not widths.total():
            return None if any(word.known for word in words) else EMOJI
        if familiar:
            widths = Counter({script: width for script, width in widths.items() if script not in self.mixed_in})
        return widths.most_common(1)[0][0] if widths.total() > familiar + min(2 * familiar, _STRAY_LETTERS) else None

    def reasons(self, texts: Sequence[Sequence[str]], knows: Knows) -> list[str | None]:
        """For each text, why the model cannot read it; None if it can."""
        spellings, found = spellings_of(texts), list[str | None]([None] * len(texts))
        unknown = _unknown(spellings, knows)
        strange = {token for token, spelling in spellings.items() if spelling.script not in self.scripts}
        # Most texts have no token that could count against them, or too few.
        doubtful = [
            index
            for index, tokens in enumerate(texts)
            if not strange.isdisjoint(tokens)
            or (not unknown.isdisjoint(tokens) and sum(map(unknown.__contains__, tokens)) > _ALWAYS_ALLOWED)
        ]
        if doubtful:
            doubted = [texts[index] for index in doubtful]
            for index, words in zip(doubtful, self._words(doubted, spellings, unknown), strict=True):
                found[index] = self._reason(words, knows)
        return found

    def _reason(self, words: Sequence[Word], knows: Knows) -> str | None:
        if (script := self.strange_script(words)) == EMOJI:
            return "the text has no words, and the model knows none of its emoji"
        if script:
            return f"the text is largely in the {script} script, which the model did not learn from"
        if all(word.known for word in words):
            return None
        evidence = Evidence.of(words, self.scripts)
        if evidence.share >= self.floor or evidence.without_typos(knows).share >= self.floor:
            return None
        unknown = f"{len(evidence.unknown):,} of the text's {evidence.words:,} words"
        return f"the model does not know {unknown}, so it may be in another language"
