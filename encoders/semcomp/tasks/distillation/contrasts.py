"""Edits of a sentence that change its meaning, set against edits that keep it."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from semcomp.lexical.thesaurus import Antonyms, Thesaurus
from semcomp.text.edits import english
from semcomp.text.edits.english import Tokens

KINDS = ("opposite", "new_opposite", "negation", "antonym", "swap")
LONGEST, LONGEST_PREDICATE = 40, 16
"""The most tokens in a sentence that is edited."""


class Contrast(NamedTuple):
    """The first two sentences mean the same, and the third does not. Of four, the last two mean the same as well.

    asks:  the first and third are questions, and each is followed by its answer
    links: for each token of each sentence, the place there of its semantic head, or −1
    """

    kind: str
    sentences: list[Tokens]
    asks: bool = False
    links: np.ndarray | None = None

    def questions(self) -> list[tuple[int, int, int, int]]:
        """A sentence, the one that should be nearest to it, and two that should not."""
        if self.asks:
            return [(0, 1, 3, 3), (2, 3, 1, 1)]
        if len(self.sentences) == 3:
            return [(0, 1, 2, 2)]
        return [(0, 1, 2, 3), (1, 0, 2, 3), (2, 3, 0, 1), (3, 2, 0, 1)]


class Editor:
    """An `opposite` is "is warm" and "is not cool" against "is not warm" and "is cool", so that each of the four has a
    neighbour with a `not` and one without. The other kinds are one edit against a rewording.
    """

    def __init__(self, thesaurus: Thesaurus) -> None:
        self.synonyms, self.adjectives = thesaurus.synonyms, frozenset(thesaurus.adjectives)
        self.given, self.held_out = Antonyms(thesaurus.given), Antonyms(thesaurus.held_out)

    def opposites(self, tokens: Tokens, chance: Random, draws: int, new: bool = False) -> Iterator[Contrast]:
        """With its own adjective if that has an antonym, and with `draws` other pairs; `new` ones are held out."""
        if len(tokens) > LONGEST_PREDICATE or not (found := english.predicate(tokens, self.adjectives)):
            return
        antonyms = self.held_out if new else self.given
        direct = [(found.adjective, other) for other, part in antonyms.of.get(found.adjective, ()) if part == "a"]
        pairs, weights = antonyms.adjectives
        drawn = chance.choices(pairs, cum_weights=weights, k=draws) if pairs else []
        for a, b in chance.sample(direct, min(len(direct), 1)) + drawn:
            four = [found.saying(a, False), found.saying(b, True), found.saying(a, True), found.saying(b, False)]
            yield Contrast(KINDS[new], self._spoken(four, chance))

    def edit(self, tokens: Tokens, kind: str, chance: Random) -> Iterator[Contrast]:
        if len(tokens) > LONGEST:
            return
        changed: Tokens | None = None
        if kind != "antonym":
            changed = (english.negated if kind == "negation" else english.swapped)(tokens, chance)
        elif places := [
            i for i, word in enumerate(tokens) if word in self.given.of and word not in english.FUNCTION_WORDS
        ]:
            place = chance.choice(places)
            changed = english.replaced(tokens, place, chance.choice(self.given.of[tokens[place]])[0])
        if changed and (same := english.reworded(tokens, self.synonyms, chance)):
            again = english.reworded(same, self.synonyms, chance) if chance.random() < 0.5 else None
            yield Contrast(kind, self._spoken([tokens, again or same, changed], chance))

    @staticmethod
    def _spoken(sentences: Sequence[Tokens], chance: Random) -> list[Tokens]:
        pronouns, negations = chance.random() < 0.5, chance.random() < 0.5
        return [english.contracted(tokens, pronouns, negations) for tokens in sentences]
