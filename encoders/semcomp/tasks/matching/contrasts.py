"""Contrasts for a matcher, as a derived column: a sentence and a changed form of it, each beside a rewording."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from math import nan
from pathlib import Path
from random import Random
from typing import Any

import pyarrow as pa

from semcomp.component import DerivedColumn
from semcomp.io.files import digest
from semcomp.syntax import words
from semcomp.syntax.changes import MUTUAL
from semcomp.syntax.inflection import FINITE, agree, inflect
from semcomp.syntax.links import linked
from semcomp.syntax.paraphrases import active, paraphrased, passive
from semcomp.syntax.questions import question
from semcomp.syntax.tree import SUBJECTS, Node, tree_of
from semcomp.tasks.matching import targets
from semcomp.tasks.matching.changes import OPTIONAL, Changer, omission
from semcomp.tasks.matching.groups import GROUPS, Group
from semcomp.tasks.matching.lexicon import read_lexicon
from semcomp.tasks.matching.rewording import Reworder, retyped
from semcomp.text.edits.english import Tokens

RULES_VERSION = 1
"""Raise it when the same parses would give other contrasts."""
_FURTHER = (0, 0, 0, 0, 0, 0, 0, 1, 1, 2)
"""How many more changes follow the first, so that the score falls with each."""
_NAMED = ("NOUN", "PROPN")
_COMMON = 3
"""A word that WordNet suggests must occur so often in its shard."""


@dataclass
class MatchContrasts(DerivedColumn):
    """For each row with a parse, up to `count` groups. They follow from the shard alone."""

    name = "contrasts"
    wordnet: Path
    count: int

    def identity(self) -> Any:
        return ["match", RULES_VERSION, self.count, digest(sorted(self.wordnet.glob("data.*")))]

    def compute(self, rows: pa.Table) -> pa.Array:
        trees = [tree_of(words.read(parse)) for parse in rows["dependencies"].to_pylist()]
        parsed, lexicon = list(filter(None, trees)), read_lexicon(self.wordnet)
        counts = Counter((word.lemma, word.pos) for tree in parsed for word in tree.words())
        common = {word for word in counts if counts[word] >= _COMMON}
        writer, made = Writer(Changer(lexicon, parsed, common), Reworder(lexicon, common), parsed), []
        for index, tree in enumerate(trees):
            chance = Random(f"{index} {tree}")
            made.append([group for _ in range(self.count) if tree and (group := writer(tree, chance))])
        return pa.array(made, GROUPS)


def _shorten(word: Node, chance: Random) -> None:
    optional = [one for one in word.children(*OPTIONAL) if one.form not in ("not", "never")]
    word.remove(*word.children("punct"), *(one for one in optional if chance.random() < (0.3 if one.case else 0.7)))
    for child in word.left + word.right:
        _shorten(child, chance)


def _recast(tree: Node, chance: Random) -> tuple[Node, str]:
    """The sentence; or one that is shorter or reworded, a question, a command or a fragment. Also its last mark."""
    tree, way = tree.copy(), chance.random()
    if tree.right and tree.right[-1].form == "?":
        tree.right.pop()
        return tree, "?"
    if chance.random() < 0.3:
        _shorten(tree, chance)
    verbs = [word for word in tree.words() if word.pos == "VERB" and len(word.right) > 1]
    if way < 0.06 and (asked := question(tree, tree.index, chance)):
        return asked, "?"
    if way < 0.12 and verbs:
        (verb := chance.choice(verbs)).left = []
        return inflect(verb, "VB"), ""
    if way < 0.16 and (nouns := [word for word in tree.words() if word.pos == "NOUN" and word.right]):
        return chance.choice(nouns).with_case("", "root"), ""
    is_command = tree.pos == "VERB" and tree.tag not in FINITE and not tree.child(*SUBJECTS)
    return (tree, "") if is_command else (paraphrased(tree, chance) if way > 0.9 else tree, ".")


def _reversed_clause(tree: Node, chance: Random) -> tuple[Node, Node] | None:
    """A short clause of the sentence, and the same with its agent and patient exchanged."""
    for verb in tree.copy().words():
        nouns = [verb.child(*SUBJECTS), verb.child("obj", "obl:agent")]
        if verb.pos == "VERB" and verb.lemma not in MUTUAL and all(one and one.pos in _NAMED for one in nouns):
            verb.remove(*verb.children("mark", "cc", "conj", "advcl"))
            _shorten(verb, chance)
            verb.relation, other = "root", verb.copy()
            subject, second = other.children(*SUBJECTS)[0], other.children("obj", "obl:agent")[0]
            other.replace(subject, second.copy().with_case("", subject.relation))
            other.replace(second, subject.with_case(second.case, second.relation))
            agree(other)
            return verb, other
    return None


def _changed_words(first: Tokens, second: Tokens) -> list[str]:
    """Words that changed places all count, though a diff would keep one of them."""
    if sorted(first) == sorted(second) and len(moved := [a for a, b in zip(first, second, strict=True) if a != b]) < 5:
        return sorted(set(moved))
    edits = [edit for edit in SequenceMatcher(None, first, second, autojunk=False).get_opcodes() if edit[0] != "equal"]
    found = {word for _, i, j, k, stop in edits for word in first[i:j] + second[k:stop]}
    return sorted(found - {"a", "an", "the", "do", "does", "did", ",", "."})


@dataclass
class Writer:
    """A changed sentence is reworded just as the original is, so that the artefacts of rewording are no cue.

    Now and then all four stand beside one of `neighbours`, as in a passage.
    """

    change: Changer
    reword: Reworder
    neighbours: Sequence[Node]

    def __call__(self, tree: Node, chance: Random) -> Group | None:
        tree, other, end, kind = self._opposed(tree, chance)
        if not kind:
            return None
        kinds = [kind, *filter(None, (self.change(other, chance) for _ in range(chance.choice(_FURTHER))))]
        queries = [linked(one, end)[0] for one in (tree, other)]
        if queries[0] == queries[1] or min(map(len, queries)) < 3:
            return None
        for one in (tree, other) if kind == "voice" else ():
            if chance.random() < 0.6 and not active(one, chance):
                passive(one, chance)
        passages, losses = map(list, zip(*(self._reworded(one, end, chance) for one in (tree, other)), strict=True))
        changed = _changed_words(*queries)
        ranges = (targets.BY_KIND.get(one, targets.CHANGED) for one in kinds)
        low = min(targets.edited_score(queries[0], queries[1], ends) for ends in ranges)
        same = [targets.PARAPHRASE - loss for loss in losses]
        for side in (0, 1):
            if queries[side] == passages[side]:
                same[side] = targets.IDENTICAL if chance.random() < 0.3 else nan
        if end == "." and chance.random() < 0.06:
            for _ in range(chance.choice([1, 1, 2, 3])):
                self._add_neighbour(queries, passages, chance)
        texts = {"queries": list(map(" ".join, queries)), "passages": list(map(" ".join, passages))}
        wanted = [same[0], low - losses[1], low - losses[0], same[1]]
        return {"kind": kind, **texts, "targets": wanted, "changed": changed}

    def _opposed(self, tree: Node, chance: Random) -> tuple[Node, Node, str, str | None]:
        """Two trees that differ in meaning, their last mark, and the kind of their difference if one was found."""
        way = chance.random()
        if way < 0.3 and (clauses := _reversed_clause(tree, chance)):
            return *clauses, ".", "voice"
        if way > 0.85 and len(tree.words()) > 14:
            # Two reports of one event, each with details that the other lacks.
            first, second = tree.copy(), tree.copy()
            found = [omission(one, chance) for one in (first, second) for _ in range(chance.randint(1, 3))]
            return first, second, ".", "overlap" if any(found) else None
        tree, end = _recast(tree, chance)
        return tree, (other := tree.copy()), end, self.change(other, chance)

    def _reworded(self, tree: Node, end: str, chance: Random) -> tuple[Tokens, float]:
        """Also how much its synonyms take off a score. A quarter are only retyped."""
        tree, synonyms = self.reword(tree, end == ".", chance) if chance.random() < 0.75 else (tree, 0)
        end = end if chance.random() < 0.85 else "" if end else "."
        return retyped(linked(tree, end)[0], chance), synonyms * targets.SYNONYM

    def _add_neighbour(self, queries: list[Tokens], passages: list[Tokens], chance: Random) -> None:
        neighbour, first = chance.choice(self.neighbours), chance.random() < 0.5
        reworded = paraphrased(neighbour, chance) if chance.random() < 0.4 else neighbour
        for texts, tree in ((queries, neighbour), (passages, reworded)):
            beside = linked(tree, ".")[0]
            texts[:] = [beside + text if first else text + beside for text in texts]
