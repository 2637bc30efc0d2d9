"""The forms of verbs and pronouns."""

from functools import lru_cache

from semcomp.syntax.tree import SUBJECTS, Node

FINITE = ("VBD", "VBZ", "VBP", "MD")
RELATIVE = ("WP", "WDT")
_OBJECT_FORMS = {"i": "me", "he": "him", "she": "her", "we": "us", "they": "them"}
_SUBJECT_FORMS = {theirs: subject for subject, theirs in _OBJECT_FORMS.items()}


@lru_cache(100_000)
def _form(lemma: str, tag: str) -> str:
    from lemminflect import getInflection

    return next(iter(getInflection(lemma, tag)), lemma)


def inflect(verb: Node, tag: str) -> Node:
    verb.form, verb.tag = _form(verb.lemma, tag), tag
    return verb


def auxiliary(lemma: str, tag: str, relation: str = "aux") -> Node:
    return inflect(Node(lemma, relation, "AUX", lemma=lemma), tag)


def auxiliaries(predicate: Node) -> list[Node]:
    return [child for child in predicate.left if child.relation in ("aux", "aux:pass", "cop")]


def first_verb(predicate: Node) -> Node:
    """The one that has the tense, if any has."""
    return next(iter(auxiliaries(predicate)), predicate)


def agree(predicate: Node, subject: Node | None = None) -> None:
    """Give the first verb its subject's person and number."""
    if not (subject := subject or predicate.child(*SUBJECTS)):
        return
    verb, plural = first_verb(predicate), subject.is_plural
    if verb.lemma == "be" and verb.tag == "VBD":
        verb.form = "were" if plural else "was"
    elif verb.lemma == "be" and verb.tag in ("VBZ", "VBP"):
        verb.form = "am" if subject.form == "i" else "are" if plural else "is"
    elif verb.tag in ("VBZ", "VBP"):
        inflect(verb, "VBP" if plural or subject.form == "i" else "VBZ")


def cast(noun: Node, relation: str) -> Node:
    """In another role, where "he" may have to be "him"."""
    if noun.pos == "PRON":
        noun.form = (_SUBJECT_FORMS if relation in SUBJECTS else _OBJECT_FORMS).get(noun.form, noun.form)
    noun.relation = relation
    return noun


def add_do(verb: Node) -> None:
    """ "went" becomes "did go"."""
    verb.left.append(auxiliary("do", verb.tag))
    inflect(verb, "VB")
