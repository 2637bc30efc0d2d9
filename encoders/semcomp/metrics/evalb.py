"""Brackets compared as Sekine and Collins's EVALB compares them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from semcomp.structure.parses import Bracket, Parse


class Match(NamedTuple):
    """One sentence's counts: of brackets, and of the words that are scored."""

    matched: int
    gold: int
    said: int
    words: int
    tags_right: int


@dataclass(frozen=True)
class Evalb:
    """The defaults are those of COLLINS.prm. A word under an `ignored` tag is no part of any span."""

    ignored: frozenset[str] = frozenset(["TOP", ",", ":", "``", "''", "."])
    same_labels: Mapping[str, str] = field(default_factory=lambda: {"PRT": "ADVP"})
    same_words: Mapping[str, str] = field(default_factory=dict)

    def places(self, tags: Sequence[str]) -> list[int]:
        """For each gap between tokens, how many words before it are scored."""
        return [0, *accumulate(tag not in self.ignored for tag in tags)]

    def scored(self, brackets: Iterable[Bracket], places: Sequence[int]) -> Counter[Bracket]:
        return Counter(
            (self.same_labels.get(label, label), places[start], places[stop])
            for label, start, stop in brackets
            if places[start] < places[stop] and label not in self.ignored
        )

    def _words(self, parse: Parse, by: Sequence[str]) -> list[tuple[str, str]]:
        kept = (pair for *pair, tag in zip(parse.tokens, parse.tags, by, strict=True) if tag not in self.ignored)
        return [(self.same_words.get(word, word), self.same_labels.get(tag, tag)) for word, tag in kept]

    def compare(self, gold: Parse, said: Parse, by_gold_tags: bool = False) -> Match | None:
        """None where EVALB leaves the sentence out: once each tree has lost its punctuation, their words differ.

        `by_gold_tags` lets the gold tree say which words are punctuation, so that no sentence is left out.
        """
        by = gold.tags if by_gold_tags else said.tags
        true, predicted = self._words(gold, gold.tags), self._words(said, by)
        if [word for word, _ in true] != [word for word, _ in predicted]:
            return None
        wanted = self.scored(gold.brackets(), self.places(gold.tags))
        given = self.scored(said.brackets(), self.places(by))
        right = sum(first == second for first, second in zip(true, predicted, strict=True))
        return Match((wanted & given).total(), wanted.total(), given.total(), len(true), right)


COLLINS = Evalb()
