"""Edits that keep nearly all of a sentence's words, and change its meaning. Each says whether it found a place to."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from random import Random

from semcomp.syntax.inflection import RELATIVE, agree, cast, inflect
from semcomp.syntax.prepositions import OPPOSITES, SYMMETRIC
from semcomp.syntax.tree import NOUNS, SUBJECTS, Node

_ROLES = (*SUBJECTS, "obj", "iobj", "obl", "obl:agent", "nmod", "root")
_NAME = ("compound", "flat")
_PHRASE = (*_NAME, "det", "amod", "nummod", "nmod:poss")
MUTUAL = ("marry", "meet", "resemble", "equal", "border", "match", "join")


def _parts(noun: Node, relations: tuple[str, ...]) -> Node:
    """Take the word and those of its dependents out of `noun`, which keeps the others."""
    left, right = ([child for child in side if child.relation in relations] for side in (noun.left, noun.right))
    noun.remove(*left, *right)
    return Node(noun.form, noun.relation, noun.pos, noun.tag, noun.lemma, noun.index, left, right)


def _exchange(first: Node, second: Node, relations: tuple[str, ...]) -> None:
    parts = _parts(second, relations), _parts(first, relations)
    for noun, new in zip((first, second), parts, strict=True):
        new.left, new.right = noun.left + new.left, new.right + noun.right
        noun.become(new)
        cast(noun, noun.relation)


def is_mutual(first: Node, second: Node, heads: dict[Node, Node]) -> bool:
    """Whether the two could change places and say the same, as in "a is b", "a is near b" and "a married b"."""
    verb = heads.get(first) if heads.get(first) is heads.get(second) else None
    equated = any(
        one.child("cop") and not one.case and heads.get(other) is one
        for one, other in ((first, second), (second, first))
    )
    return equated or bool({first.case, second.case} & SYMMETRIC) or bool(verb and verb.lemma in MUTUAL)


def roles(root: Node, chance: Random) -> bool:
    """Two nouns change places: most often two arguments of one verb, and two that are alike."""
    heads = {child: head for head, child in root.arcs()}
    nouns = [w for w in root.words() if w.pos in NOUNS and w.relation in _ROLES and w.tag not in RELATIVE]
    pairs = [(a, b) for a, b in combinations(nouns, 2) if a.lemma != b.lemma and not is_mutual(a, b, heads)]
    inside = {noun: {word for part in noun.children(*_PHRASE) for word in part.words()} for noun in nouns}
    if not (pairs := [(a, b) for a, b in pairs if a not in inside[b] and b not in inside[a]]):
        return False
    weights = [
        (1 + 2 * (heads.get(a) is heads.get(b))) * (1 + 3 * (a.pos == b.pos)) * (1 + 2 * (b.relation == "obj"))
        for a, b in pairs
    ]
    first, second = chance.choices(pairs, weights)[0]
    _exchange(first, second, _NAME if first.tag == second.tag and chance.random() < 0.3 else _PHRASE)
    for noun in (first, second):
        if noun.relation in SUBJECTS:
            agree(heads[noun])
    return True


def attachment(root: Node, chance: Random) -> bool:
    """Two nouns exchange their modifiers, or two subjects their verbs; or else one noun's adjective goes to another."""
    arcs = [(head, child) for head, child in root.arcs() if child.relation in ("amod", "nummod", "compound")]
    pairs = [
        (a, b)
        for (one, a), (other, b) in combinations(arcs, 2)
        if one.form != other.form and a.form != b.form and a.pos == b.pos and a is not other and b is not one
    ]
    verbs = [word for word in root.words() if word.pos == "VERB" and word.relation not in ("conj", "amod")]
    if len({verb.lemma for verb in verbs}) == len(verbs) > 1 and chance.random() < 0.2:
        pairs = [(verbs[0], verbs[-1])]
    if pairs:
        first, second = chance.choices(pairs, [1 + 3 * (a.pos == "ADJ") for a, _ in pairs])[0]
        first.form, first.lemma, second.form, second.lemma = second.form, second.lemma, first.form, first.lemma
        for verb in (first, second) if first.pos == "VERB" else ():
            inflect(verb, verb.tag)
        return True
    nouns = [word for word in root.words() if word.pos == "NOUN" and word.relation in _ROLES and not word.child("cop")]
    moves = [(n, a, to) for n, a in arcs if n in nouns and a.pos == "ADJ" for to in nouns if to.form != n.form]
    if not (moves := [(noun, adjective, to) for noun, adjective, to in moves if to not in adjective.words()]):
        return False
    noun, adjective, other = chance.choice(moves)
    noun.remove(adjective)
    other.left.insert(len(other.left) - len(other.children("compound")), adjective)
    return True


class Substitutes:
    """The words that some sentences have in each place, such as that of an adjective before "car"."""

    def __init__(self, trees: Iterable[Node]) -> None:
        self.seen = defaultdict[tuple[str, ...], list[Node]](list)
        for tree in trees:
            for word, place in self._places(tree):
                self.seen[place].append(word)

    @staticmethod
    def _places(root: Node) -> list[tuple[Node, tuple[str, str, str]]]:
        arcs = [(head, child) for head, child in root.arcs() if child.pos in ("NOUN", "ADJ", "NUM", "VERB")]
        verbs = [(head, (head.tag, "verb of", child.lemma)) for head, child in arcs if head.pos == "VERB"]
        return verbs + [(child, (child.tag, child.relation, head.lemma)) for head, child in arcs]

    def __call__(self, root: Node, chance: Random) -> bool:
        """A word gives way to another that can stand there, or a preposition to its opposite."""
        prepositions = [word for word in root.words() if word.relation == "case" and word.form in OPPOSITES]
        if prepositions and chance.random() < 0.2:
            word = chance.choice(prepositions)
            word.form = OPPOSITES[word.form]
            return True
        places = self._places(root)
        for word, place in chance.sample(places, len(places)):
            if (seen := self.seen.get(place)) and (other := chance.choice(seen)).lemma != word.lemma:
                word.form, word.lemma = other.form, other.lemma
                return True
        return False
