"""The antonyms and synonyms that contrast pairs are made with."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, product

from semcomp.lexical.wordnet import ANTONYM, Synset, WordNet

HELD_OUT = 10
"""One pair of antonyms in this many is never trained on."""
_OF_SYNONYMS, _BY_FREQUENCY, _SYNONYM_COUNT = 0.3, 0.5, 5

Pair = tuple[str, str, str, float]
"""Two words, their part of speech, and how often to draw them."""


def _plain(word: str) -> bool:
    return word.isalpha() and word.islower()


def _usual(wordnet: WordNet, synset: Synset) -> list[str]:
    """Those of its words whose commonest sense it is."""
    senses = wordnet.senses(synset.key[0])
    return [word for word in synset.words if _plain(word) and senses.get(word, [None])[0] == synset.key]


def _antonyms(wordnet: WordNet, part: str) -> Iterator[tuple[tuple[str, ...], list[str], list[str]]]:
    """Each pair of antonyms in alphabetical order, and the usual words for its two senses."""
    for synset in wordnet.synsets(part).values():
        for symbol, target, source, theirs in synset.pointers:
            if symbol == ANTONYM and source is not None and theirs is not None:
                pair = tuple(sorted((synset.words[source], wordnet[target].words[theirs])))
                if all(map(_plain, pair)) and pair[0] != pair[1]:
                    left, right = [synset.words[source]], [wordnet[target].words[theirs]]
                    yield pair, left + _usual(wordnet, synset), right + _usual(wordnet, wordnet[target])


@dataclass(frozen=True)
class Antonyms:
    pairs: list[Pair]

    @cached_property
    def of(self) -> dict[str, list[tuple[str, str]]]:
        """Each word's antonyms, with their part of speech."""
        found: dict[str, list[tuple[str, str]]] = {}
        for first, second, part, _ in self.pairs:
            found.setdefault(first, []).append((second, part))
            found.setdefault(second, []).append((first, part))
        return found

    @cached_property
    def adjectives(self) -> tuple[list[tuple[str, str]], list[float]]:
        """Their pairs, and the running total of their weights."""
        pairs = [pair for pair in self.pairs if pair[2] == "a"]
        return [pair[:2] for pair in pairs], list(accumulate(pair[3] for pair in pairs))


@dataclass(frozen=True)
class Thesaurus:
    """A pair is held out with every pair that synonyms make of it. `notice` is WordNet's, which goes with any copy."""

    given: list[Pair] = field(default_factory=list)
    held_out: list[Pair] = field(default_factory=list)
    synonyms: dict[str, list[str]] = field(default_factory=dict)
    adjectives: list[str] = field(default_factory=list)
    notice: str = ""

    @classmethod
    def of(cls, wordnet: WordNet, counts: Mapping[str, int]) -> Thesaurus:
        """`counts` are of the training words. Synonyms must be among those, and commoner pairs are drawn more often."""
        weights, held = dict[tuple[str, str, str], float](), set[tuple[str, str]]()
        for part in "avr":
            for pair, left, right in _antonyms(wordnet, part):
                for first, second in map(sorted, product(left, right)):
                    direct, rarer = (first, second) == pair, min(counts.get(first, 0), counts.get(second, 0))
                    if direct or (first != second and rarer >= _SYNONYM_COUNT):
                        weight = round((1 + rarer) ** _BY_FREQUENCY * (1 if direct else _OF_SYNONYMS), 2)
                        weights[first, second, part] = max(weight, weights.get((first, second, part), 0))
                        if zlib.crc32(" ".join(pair).encode()) % HELD_OUT == 0:
                            held.add((first, second))
        pairs, synonyms = sorted((*key, weight) for key, weight in weights.items()), dict[str, list[str]]()
        for word in sorted(word for word in counts if counts[word] >= _SYNONYM_COUNT and len(word) > 3):
            # A word is taken in the part of speech in which it has the most senses.
            if senses := max((wordnet.senses(part).get(word, []) for part in "anvr"), key=len):
                others = _usual(wordnet, wordnet[senses[0]])
                if others := [one for one in others if one != word and counts.get(one, 0) >= _SYNONYM_COUNT]:
                    synonyms[word] = others
        adjectives = sorted(word for word in wordnet.senses("a") if counts.get(word) and _plain(word))
        given, held_out = ([pair for pair in pairs if (pair[:2] in held) == wanted] for wanted in (False, True))
        return cls(given, held_out, synonyms, adjectives, wordnet.licence())
