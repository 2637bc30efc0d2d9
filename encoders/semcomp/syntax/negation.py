"""Negating any predicate of a sentence, in each of the ways that English has; and taking a negation out."""

from collections.abc import Mapping
from random import Random

from semcomp.syntax.inflection import FINITE, add_do, agree, auxiliaries, auxiliary, first_verb, inflect
from semcomp.syntax.tree import SUBJECTS, Node

_CLAUSES = ("root", "ccomp", "advcl", "acl", "acl:relcl", "conj", "xcomp", "parataxis")
_ARTICLES = ("a", "an", "some", "any")


def affirm(root: Node) -> Node | None:
    """Take the first negation out, and give the word that it was on."""
    for head, word in root.arcs():
        if (word.form, word.relation) == ("without", "case"):
            word.form = "with"
            return head
        if (word.form, word.relation) in (("not", "advmod"), ("never", "advmod"), ("no", "det")):
            head.remove(word)
            if (do := first_verb(head)) is not head and do.lemma == "do" and do.tag in FINITE:
                head.remove(do)
                inflect(head, do.tag)
            return head
    return None


class Negator:
    """`prefixed` has each word's negative, such as "unwise" for "wise"."""

    def __init__(self, prefixed: Mapping[str, str]) -> None:
        self.prefixed = prefixed

    def places(self, root: Node) -> list[Node]:
        """The words that can be negated, however deep they lie."""
        return [word for word in root.words() if word.index >= 0 and (self._is_predicate(word) or self._ways(word))]

    @staticmethod
    def _is_predicate(word: Node) -> bool:
        if any(child.form in ("not", "never") for child in word.left):
            return False
        return word.relation in _CLAUSES and bool(word.pos == "VERB" or word.child("cop"))

    def _ways(self, word: Node) -> list[str]:
        """The ways to negate it that need no adverb on a verb."""
        ways = ["prefix"] * 2 if word.form in self.prefixed and word.tag in ("JJ", "VBN", "RB") else []
        if word.case == "with":
            ways += ["without", "without", "no"]
        if word.pos == "VERB" and word.relation in _CLAUSES and self._indefinite(word):
            ways += ["no argument", *(["lack"] * 2 if word.lemma in ("have", "contain", "possess", "include") else [])]
        return ways

    @staticmethod
    def _indefinite(verb: Node) -> Node | None:
        noun = verb.child("nsubj" if verb.child("expl") else "obj")
        if noun and noun.pos == "NOUN" and not noun.child("nummod", "nmod:poss"):
            return noun if all(article.form in _ARTICLES for article in noun.children("det")) else None
        return None

    def negate(self, word: Node, chance: Random) -> bool:
        ways = self._ways(word)
        if self._is_predicate(word):
            ways += ["not"] * 4 + ["never"] + (["no longer"] if chance.random() < 0.3 else [])
            if word.pos == "VERB" and word.tag in (*FINITE, "VB") and word.lemma != "be":
                ways += ["fail"] + ([chance.choice(["refuse", "unable"])] if chance.random() < 0.5 else [])
        if not ways:
            return False
        way = chance.choice(ways)
        if way == "prefix":
            word.form = self.prefixed[word.form]
        elif way == "without":
            word.children("case")[0].form = way
        elif way == "lack":
            word.lemma = way
            inflect(word, word.tag)
        elif way in ("no", "no argument"):
            noun = word if way == "no" else self._indefinite(word) or word
            noun.remove(*noun.children("det", "nummod", "nmod:poss"))
            noun.left.insert(len(noun.children("case")), Node("no", "det", "DET"))
        elif way in ("fail", "refuse", "unable"):
            word.left.append(auxiliary("be" if way == "unable" else way, word.tag))
            word.left += [Node("unable to" if way == "unable" else "to", "mark")]
            agree(inflect(word, "VB"))
        else:
            _add_adverb(word, way)
        return True


def _add_adverb(predicate: Node, adverb: str) -> None:
    word = Node(adverb, "advmod", "ADV")
    if not auxiliaries(predicate) and predicate.lemma == "be":
        predicate.right.insert(0, word)
        return
    if adverb == "not" and predicate.tag in FINITE and not auxiliaries(predicate):
        add_do(predicate)
    before = [*auxiliaries(predicate)[:1], *predicate.children(*SUBJECTS, "mark", "cc")]
    predicate.left.insert(1 + max((i for i, one in enumerate(predicate.left) if one in before), default=-1), word)
