"""A tree as tokens, each linked to its semantic head, which does not depend on voice or word order."""

from collections.abc import Iterator
from functools import lru_cache

from semcomp.syntax.inflection import RELATIVE
from semcomp.syntax.tree import SUBJECTS, Node
from semcomp.text.tokenizers.basic import BASIC

NO_LINK = -1
_UNLINKED = ("punct", "det", "aux", "aux:pass", "cop", "cc", "mark", "expl")
_CONTRACTED = "is are was were do does did has have had could would should"
_BEFORE_NT = {word: f"{word}n" for word in _CONTRACTED.split()} | {"can": "can", "will": "won"}


@lru_cache(100_000)
def _tokens(form: str) -> list[str]:
    return BASIC.split(form, 64)


def _links(word: Node, head: Node | None, outer: Node | None) -> Iterator[tuple[Node, Node]]:
    """A predicate links to its agent or subject, an object to its verb, and a place to whatever is there.

    `outer` is the subject of the head's clause. A word that links to no other links to itself.
    """
    subject = word.child(*SUBJECTS)
    modifies = word.relation in ("acl", "acl:relcl")
    if subject is None or subject.tag in RELATIVE:
        subject = head if modifies else outer
    target = head
    if word.pos == "VERB" and word.relation != "amod":
        target = word.child("obl:agent") or (None if word.tag == "VBN" and not word.child("nsubj") else subject)
    elif word.child("cop"):
        target = subject
    elif word.relation == "obl":
        target = outer or head
    elif word.relation in ("nsubj", "obl:agent", "conj") or (head and head.pos != "VERB" and word.relation in SUBJECTS):
        target = None
    if word.relation not in _UNLINKED and word.tag not in RELATIVE:
        yield word, target or word
    for child in word.left + word.right:
        yield from _links(child, word, subject)


def linked(root: Node, end: str, contract: bool = False) -> tuple[list[str], list[int]]:
    """The tokens, with `end` after them; and for each the place of the token that it is linked to, or `NO_LINK`."""
    tokens, places = list[str](), dict[Node, int]()
    for word in root.words():
        pieces = _tokens(word.form)
        if contract and pieces == ["not"] and tokens and tokens[-1] in _BEFORE_NT:
            tokens[-1], pieces = _BEFORE_NT[tokens[-1]], ["'", "t"]
        elif pieces and tokens and tokens[-1] in ("a", "an"):
            tokens[-1] = "an" if pieces[0][0] in "aeiou" else "a"
        tokens += pieces
        if pieces:
            places[word] = len(tokens) - 1
    tokens += _tokens(end)
    links = [NO_LINK] * len(tokens)
    for word, target in _links(root, None, None):
        if word in places and target in places:
            links[places[word]] = places[target]
    return tokens, links
