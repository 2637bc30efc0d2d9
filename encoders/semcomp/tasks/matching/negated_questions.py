"""Two questions that differ by a negation, and for each a sentence that answers it and not the other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from operator import eq
from random import Random
from typing import NamedTuple

from semcomp.syntax.inflection import first_verb, inflect
from semcomp.syntax.links import linked
from semcomp.syntax.negation import Negator, affirm
from semcomp.syntax.paraphrases import paraphrased
from semcomp.syntax.questions import question
from semcomp.syntax.tree import Node
from semcomp.text.edits.english import Tokens

_WEAK_NEGATIONS = ("rarely", "seldom", "hardly", "scarcely", "barely")
_QUESTION_WORDS = ("what", "who", "which", "when", "where", "why", "how")
_LONGEST_EDIT, _REACH = 5, 7


class Opposed(NamedTuple):
    """Each question is answered by the sentence in its own place."""

    kind: str
    questions: list[Tokens]
    sentences: list[Tokens]


def _shared(first: Tokens, second: Tokens) -> int:
    """How many tokens they start with alike."""
    return sum(takewhile(bool, map(eq, first, second)))


def _opposed(kind: str, questions: Sequence[Node | None], sentences: Sequence[Node | None]) -> Opposed | None:
    written = [[linked(tree, end)[0] for tree in trees if tree] for trees, end in ((questions, "?"), (sentences, "."))]
    return Opposed(kind, *written) if all(len(two) == 2 and two[0] != two[1] for two in written) else None


@dataclass
class Asker:
    """A question and its answer are negated apart, so they seldom share the word that negates them."""

    negator: Negator
    antonyms: Mapping[str, Sequence[str]]

    def _antonyms(self, word: Node) -> Sequence[str]:
        if word.pos == "VERB":
            return self.antonyms.get(word.lemma, ())
        return self.antonyms.get(word.form, ()) if word.pos in ("ADJ", "ADV") else ()

    def _negate(self, word: Node, chance: Random) -> bool:
        if word.pos == "VERB" and word.tag != "VBG" and word.relation != "amod" and chance.random() < 0.1:
            place = word.left.index(first) + 1 if (first := first_verb(word)) is not word else len(word.left)
            word.left.insert(place, Node(chance.choice(_WEAK_NEGATIONS), "advmod", "ADV"))
        elif not self.negator.negate(word, chance):
            if word.pos not in ("ADJ", "ADV"):
                return False
            word.left.insert(0, Node("not", "advmod", "ADV"))
        return True

    def said(self, tree: Node, index: int, negative: bool, chance: Random) -> Node | None:
        """A copy that affirms or denies the word at `index`, at times by way of its antonym: "cold", "not cold"."""
        if not (word := (copy := tree.copy()).at(index)):
            return None
        if (antonyms := self._antonyms(word)) and chance.random() < (0.5 if negative else 0.15):
            word.form = word.lemma = chance.choice(antonyms)
            if word.pos == "VERB":
                inflect(word, word.tag)
            negative = not negative
        return copy if not negative or self._negate(word, chance) else None

    def of_tree(self, tree: Node, chance: Random) -> Opposed | None:
        """A negation that the sentence has is the one asked about. Otherwise one is added."""
        affirmed = affirm(plain := tree.copy())
        predicates = [word.index for word in self.negator.places(plain)]
        if not (places := predicates + [word.index for word in plain.words() if self._antonyms(word)]):
            return None
        natural = affirmed is not None and affirmed.index in places
        index = affirmed.index if affirmed and natural else chance.choice(places)
        if not (asked := question(paraphrased(plain, chance) if chance.random() < 0.4 else plain, index, chance)):
            return None
        yes, no = (paraphrased(plain, chance) if chance.random() < 0.2 else plain for _ in range(2))
        kind, positive = "negation", self.said(yes, index, False, chance)
        if positive and (others := [place for place in predicates if not asked.at(place)]) and chance.random() < 0.5:
            kind, positive = "scope", self.said(positive, chance.choice(others), True, chance)
        questions = [self.said(asked, index, negative, chance) for negative in (False, True)]
        return _opposed(kind, questions, [positive, tree if natural else self.said(no, index, True, chance)])

    def of_edit(self, tokens: Tokens, edited: Tokens, tree: Node | None, chance: Random) -> Opposed | None:
        """From a human-written minimal edit that contradicts a sentence. The questions are about what it changed."""
        start = _shared(tokens, edited)
        after = _shared(tokens[start:][::-1], edited[start:][::-1])
        changes = [one[start : len(one) - after] for one in (tokens, edited)]
        if not any(changes) or max(map(len, changes)) > _LONGEST_EDIT:
            return None
        if tree and len(changes[0]) == 1 and chance.random() < 0.7:
            for word in tree.words():
                if word.form == changes[0][0] and word.pos in ("ADJ", "ADV", "VERB"):
                    asked = question(tree, word.index, chance)
                    both = [self.said(asked, word.index, negative, chance) for negative in (False, True) if asked]
                    if len(questions := [linked(one, "?")[0] for one in both if one]) == 2:
                        return Opposed("opposite", questions, [tokens, edited])

        def some(words: Tokens) -> Tokens:
            return [word for place, word in enumerate(words[:_REACH]) if place < 2 or chance.random() < 0.7]

        before, rest = some(tokens[:start][::-1])[::-1], some(tokens[len(tokens) - after : -1])
        opening = chance.choice(_QUESTION_WORDS)
        return Opposed("edit", [[opening, *before, *change, *rest, "?"] for change in changes], [tokens, edited])
