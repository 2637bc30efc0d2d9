"""Edits of every kind that change a sentence's meaning. Each says whether it found a place to."""

import re
from collections.abc import Container, Sequence
from itertools import combinations
from random import Random

from semcomp.syntax import changes
from semcomp.syntax.negation import Negator, affirm
from semcomp.syntax.paraphrases import Edit
from semcomp.syntax.tree import Node
from semcomp.tasks.matching.lexicon import EXCLUSIVE, PARTS, Lexicon
from semcomp.tasks.matching.rewording import replace_word
from semcomp.tasks.matching.targets import content_words
from semcomp.text.word_classes import DIGITS

OPTIONAL = ("obl", "advcl", "conj", "appos", "acl", "acl:relcl", "nmod", "amod", "advmod", "parataxis", "obl:npmod")
_SWAPPED = {"PROPN": 3, "NUM": 3, "ADJ": 3, "NOUN": 1, "VERB": 1, "ADV": 1}
"""The parts of speech whose words may change places, and how much likelier each is to."""
_NAME = ("compound", "flat")
_CARDINALS, _ORDINALS = ([word for word in DIGITS if DIGITS[word].isdigit() == wanted] for wanted in (True, False))


def _is_harmless(first: Node, second: Node, heads: dict[Node, Node]) -> bool:
    """Whether the two are parts of one name, items of one list, two names of one thing or the like."""
    if heads.get(first) is second:
        first, second = second, first
    above, beside = heads.get(second) is first, heads.get(second) is heads.get(first)
    if second.relation in ("conj", "appos") and (above or (beside and first.relation == second.relation)):
        return second.relation == "appos" or not second.children("amod", "nummod", "nmod", "obj", "obl", "appos")
    if beside and (first.relation, first.case) == (second.relation, second.case):
        return True
    return (above and second.relation in _NAME) or changes.is_mutual(first, second, heads)


def swap(root: Node, chance: Random) -> bool:
    """Two names, numbers or other words of one part of speech change places, and what modifies them stays."""
    heads = {child: head for head, child in root.arcs()}
    words = [w for w in root.words() if w.pos in _SWAPPED and w.form not in ("not", "never")]
    words = [w for w in words if not (w.pos == "PROPN" and w.relation in _NAME and chance.random() < 0.8)]
    pairs = [(a, b) for a, b in combinations(words, 2) if a.pos == b.pos and a.lemma != b.lemma]
    if not (pairs := [pair for pair in pairs if not _is_harmless(*pair, heads)]):
        return False
    first, second = chance.choices(pairs, [_SWAPPED[a.pos] * (1 + (a.tag == b.tag)) for a, b in pairs])[0]
    if first.pos == "PROPN" and _NAME[0] not in (first.relation, second.relation):
        ours, theirs = first.children(*_NAME), second.children(*_NAME)
        if second not in (w for part in ours for w in part.words()) and first not in (
            w for part in theirs for w in part.words()
        ):
            first.remove(*ours)
            second.remove(*theirs)
            first.left, second.left = first.left + theirs, second.left + ours
    if first.pos == "VERB":
        lemmas = first.lemma, second.lemma
        replace_word(first, lemmas[1])
        replace_word(second, lemmas[0])
    else:
        first.form, first.lemma, second.form, second.lemma = second.form, second.lemma, first.form, first.lemma
    return True


def number(root: Node, chance: Random) -> bool:
    if not (words := [word for word in root.words() if word.form in DIGITS or re.search("[0-9]", word.form)]):
        return False
    old = (word := chance.choice(words)).form
    if old in DIGITS:
        word.form = chance.choice([one for one in (_CARDINALS if old in _CARDINALS else _ORDINALS)[1:12] if one != old])
    else:
        digit = chance.choice(list(re.finditer("[0-9]", old))[-2:])
        new = chance.choice([*(one for one in "0123456789" if one != digit[0]), digit[0] + "0", digit[0] + "5"])
        word.form = old[: digit.start()] + new + old[digit.end() :]
    return True


def exclusive(root: Node, chance: Random) -> bool:
    """A pronoun, quantifier, unit, month or the like gives way to another."""
    if not (words := [word for word in root.words() if word.form in EXCLUSIVE]):
        return False
    word = chance.choices(words, [0.15 if one.form in ("to", "in", "on", "and", "for") else 1 for one in words])[0]
    word.form = word.lemma = chance.choice(EXCLUSIVE[word.form])
    return True


def omission(root: Node, chance: Random) -> bool:
    arcs = [(head, child) for head, child in root.arcs() if child.relation in OPTIONAL and child.pos != "ADV"]
    if not (arcs := [(head, child) for head, child in arcs if content_words(str(child).split())]):
        return False
    head, child = chance.choice(arcs)
    head.remove(child)
    return True


class Changer:
    """`trees` supply the names and other words that are put in, and `common` has their commoner lemmas."""

    def __init__(self, lexicon: Lexicon, trees: Sequence[Node], common: Container[tuple[str, str]]) -> None:
        self.lexicon, self.negator, self.common = lexicon, Negator(lexicon.prefixed), common
        self.names = [word.form for tree in trees for word in tree.words() if word.pos == "PROPN"]
        self.edits: dict[str, tuple[Edit, float]] = {
            "roles": (changes.roles, 4),
            "swap": (swap, 4),
            "attachment": (changes.attachment, 2),
            "substitute": (changes.Substitutes(trees), 3),
            "sister": (self.sister, 3.5),
            "name": (self.name, 1),
            "number": (number, 2),
            "exclusive": (exclusive, 2.5),
            "antonym": (self.antonym, 2),
            "negation": (self.negation, 2),
            "omission": (omission, 1.2),
        }
        """Each kind, and how often it is tried."""

    def __call__(self, root: Node, chance: Random) -> str | None:
        """Makes one change, and gives its kind."""
        for kind in chance.choices(list(self.edits), [weight for _, weight in self.edits.values()], k=8):
            if self.edits[kind][0](root, chance):
                return kind
        return None

    def name(self, root: Node, chance: Random) -> bool:
        if words := [word for word in root.words() if word.pos == "PROPN"]:
            chance.choice(words).form = chance.choice(self.names)
        return bool(words)

    def sister(self, root: Node, chance: Random) -> bool:
        """A noun gives way to another kind of the same thing, whose vector is as near as a synonym's."""
        nouns = [word for word in root.words() if word.pos == "NOUN"]
        for word in chance.sample(nouns, len(nouns)):
            if others := [one for one in self.lexicon.sisters.get(word.lemma, ()) if (one, "NOUN") in self.common]:
                replace_word(word, chance.choice(others))
                return True
        return False

    def antonym(self, root: Node, chance: Random) -> bool:
        antonyms = self.lexicon.antonyms
        if words := [word for word in root.words() if word.pos in PARTS.keys() - {"NOUN"} and word.lemma in antonyms]:
            word = chance.choice(words)
            replace_word(word, chance.choice(antonyms[word.lemma]))
        return bool(words)

    def negation(self, root: Node, chance: Random) -> bool:
        """One is added, taken out, or moved to another predicate."""
        affirmed = affirm(root)
        places = [word for word in self.negator.places(root) if word is not affirmed]
        if places and (not affirmed or chance.random() < 0.3):
            return self.negator.negate(chance.choice(places), chance) or bool(affirmed)
        return bool(affirmed)
