"""A question that a sentence answers."""

from random import Random

from semcomp.syntax.inflection import FINITE, RELATIVE, add_do, agree, auxiliaries, first_verb
from semcomp.syntax.tree import SUBJECTS, Node

_OPTIONAL = ("obl", "advcl", "conj", "appos", "acl", "acl:relcl", "nmod", "advmod", "amod", "parataxis", "obl:tmod")


def _clause_around(root: Node, index: int) -> Node | None:
    """The smallest clause that has a subject of its own, a tense and the word."""
    clauses = [w for w in root.words() if any(one.tag not in RELATIVE for one in w.children(*SUBJECTS))]
    clauses = [clause for clause in clauses if first_verb(clause).tag in FINITE and clause.at(index)]
    return min(clauses, key=lambda clause: len(clause.words()), default=None)


def _shorten(word: Node, index: int, chance: Random) -> None:
    optional = [one for one in word.children(*_OPTIONAL) if one.form not in ("not", "never") and not one.at(index)]
    word.remove(*word.children("punct"), *(one for one in optional if chance.random() < 0.5))
    for child in word.left + word.right:
        _shorten(child, index, chance)


def _asking_for(noun: Node, chance: Random) -> Node:
    if noun.pos == "NOUN" and chance.random() < 0.6:
        noun.left, noun.right = [Node(chance.choice(["which", "what"]), "det", "DET")], []
        return noun
    return Node("who" if noun.pos != "NOUN" and chance.random() < 0.6 else "what", noun.relation, "PRON", "WP")


def question(root: Node, index: int, chance: Random) -> Node | None:
    """About the clause that holds the word at `index`. It keeps that word, and only some of the others."""
    if not (clause := _clause_around(root.copy(), index)):
        return None
    subject = clause.children(*SUBJECTS)[0]
    if subject not in clause.left:
        return None
    clause.left, clause.relation = clause.left[clause.left.index(subject) :], "root"
    _shorten(clause, index, chance)
    if not subject.at(index) and chance.random() < 0.65:
        clause.replace(subject, _asking_for(subject, chance))
        agree(clause)
    elif auxiliaries(clause) or clause.pos == "VERB":
        if not auxiliaries(clause):
            add_do(clause)
        first, patient = first_verb(clause), clause.child("obj")
        wanted = Node(chance.choice(["when", "where", "why"]), "advmod", "ADV")
        if patient and not patient.at(index):
            clause.remove(patient)
            wanted = _asking_for(patient, chance)
        clause.remove(first)
        clause.left[:0] = [wanted, first]
    return clause if clause.at(index) else None
