"""A dependency tree that can be edited. Each word holds the phrases to its left and right, in their order."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from semcomp.syntax.words import Parse

NOUNS = ("NOUN", "PROPN", "PRON")
SUBJECTS = ("nsubj", "nsubj:pass")
_SPELT_OUT = {"n't": "not", "ca": "can", "wo": "will", "'re": "are", "'m": "am", "'ve": "have", "'ll": "will"}
_JOINED = {("in", "front", "of"), ("on", "top", "of"), ("", "next", "to"), ("", "close", "to"), ("", "away", "from")}


@dataclass(eq=False, slots=True)
class Node:
    """`index` is the word's place in the parse, which its copies keep; a word that an edit adds has -1."""

    form: str
    relation: str
    pos: str = "X"
    tag: str = ""
    lemma: str = ""
    index: int = -1
    left: list[Node] = field(default_factory=list)
    right: list[Node] = field(default_factory=list)

    def copy(self) -> Node:
        left, right = [child.copy() for child in self.left], [child.copy() for child in self.right]
        return Node(self.form, self.relation, self.pos, self.tag, self.lemma, self.index, left, right)

    def become(self, other: Node) -> None:
        """Take the other's word and dependents, and keep this one's relation."""
        self.form, self.pos, self.tag, self.lemma = other.form, other.pos, other.tag, other.lemma
        self.index, self.left, self.right = other.index, other.left, other.right

    def children(self, *relations: str) -> list[Node]:
        return [child for child in self.left + self.right if child.relation in relations]

    def child(self, *relations: str) -> Node | None:
        for child in self.left + self.right:
            if child.relation in relations:
                return child
        return None

    def remove(self, *children: Node | None) -> None:
        self.left = [child for child in self.left if child not in children]
        self.right = [child for child in self.right if child not in children]

    def replace(self, old: Node, new: Node) -> None:
        side = self.left if old in self.left else self.right
        side[side.index(old)] = new

    def words(self) -> list[Node]:
        """In the sentence's order."""
        found: list[Node] = []
        self._collect(found)
        return found

    def _collect(self, found: list[Node]) -> None:
        for child in self.left:
            child._collect(found)
        found.append(self)
        for child in self.right:
            child._collect(found)

    def arcs(self) -> Iterator[tuple[Node, Node]]:
        """Each head and dependent below this word."""
        return ((head, child) for head in self.words() for child in head.left + head.right)

    def at(self, index: int) -> Node | None:
        return next((word for word in self.words() if word.index == index), None)

    @property
    def case(self) -> str:
        """Its preposition, if it has one."""
        return " ".join(child.form for child in self.left if child.relation == "case")

    def with_case(self, preposition: str, relation: str) -> Node:
        self.left = [child for child in self.left if child.relation != "case"]
        self.left[:0] = [Node(preposition, "case", "ADP")] if preposition else []
        self.relation = relation
        return self

    @property
    def is_plural(self) -> bool:
        return self.tag in ("NNS", "NNPS") or self.form in ("we", "they", "you") or bool(self.child("conj"))

    def __str__(self) -> str:
        return " ".join(word.form for word in self.words())


def tree_of(parse: Parse) -> Node | None:
    """In lower case, without contractions or its last stop. None if it has several roots, or arcs that cross."""
    nodes = [Node(w.form.lower(), w.relation, w.pos, w.tag, w.lemma.lower(), i) for i, w in enumerate(parse)]
    for node, word in zip(nodes, parse, strict=True):
        form = node.form.replace("’", "'")
        node.form = "is" if (form, node.lemma) == ("'s", "be") else _SPELT_OUT.get(form, form)
        if word.head >= 0:
            (nodes[word.head].left if node.index < word.head else nodes[word.head].right).append(node)
    roots = [node for node, word in zip(nodes, parse, strict=True) if word.head < 0]
    if len(roots) != 1 or roots[0].words() != nodes:
        return None
    for node in nodes:
        _join_preposition(node)
    if roots[0].right and roots[0].right[-1].form in (".", "!"):
        roots[0].right.pop()
    return roots[0]


def _join_preposition(node: Node) -> None:
    """So that "in front of" is one word, as "behind" is."""
    if node.right and not node.child("det") and (node.case, node.form, (noun := node.right[0]).case) in _JOINED:
        relation = "obl" if node.relation in ("advmod", "xcomp") else node.relation.replace("amod", "nmod")
        noun.with_case(f"{node.case} {node.form} {noun.case}".strip(), relation)
        noun.left[:0] = [child for child in node.left if child.relation != "case"]
        noun.right += node.right[1:]
        node.become(noun)
        node.relation = relation
