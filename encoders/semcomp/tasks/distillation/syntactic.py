"""Contrasts from syntax, as derived columns: each sentence's parse, and the edits that are made from it."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any

import numpy as np
import pyarrow as pa

from semcomp.component import DerivedColumn
from semcomp.io.files import fingerprint
from semcomp.syntax import changes, words
from semcomp.syntax.links import NO_LINK, linked
from semcomp.syntax.negation import Negator, affirm
from semcomp.syntax.paraphrases import Edit, paraphrased
from semcomp.syntax.parsers import DependencyParser
from semcomp.syntax.questions import question
from semcomp.syntax.tree import SUBJECTS, Node, tree_of
from semcomp.tasks.distillation.contrasts import Contrast
from semcomp.text.edits.english import Tokens
from semcomp.text.tokenizers.basic import BASIC

RULES_VERSION = 1
"""Raise it when the same parses would give other contrasts."""
KINDS = ("roles", "attachment", "substitute", "polarity", "scope", "question", "claim", "claim_question", "entailment")
SHORTEST, LONGEST = 4, 40
"""The fewest and the most tokens in a sentence that is parsed."""
_SKIPPED = frozenset(':;?"“”')
"""Quotations, questions and lists are parsed badly, and the rules are for statements."""
_TYPE = pa.list_(pa.struct({"kind": pa.string(), "sentences": pa.string(), "links": pa.binary()}))

Linked = tuple[Tokens, list[int]]


def contrast_of(stored: Mapping[str, Any]) -> Contrast:
    """From an entry of the column `contrasts`."""
    kind, sentences = stored["kind"], [line.split(" ") for line in stored["sentences"].split("\n")]
    return Contrast(kind, sentences, kind.endswith("question"), np.frombuffer(stored["links"], np.int8))


@dataclass
class Dependencies(DerivedColumn):
    """The parse, as `words.written` gives it, of a `share` of the statements and of all with human-written edits."""

    name = "dependencies"
    uses_gpu = True
    parser: str
    share: float

    @cached_property
    def parse(self) -> DependencyParser:
        return DependencyParser(self.parser, self.device)

    def identity(self) -> Any:
        return [self.parser, DependencyParser(self.parser).version, self.share, SHORTEST, LONGEST]

    def compute(self, rows: pa.Table) -> pa.Array:
        texts, tokens = rows["text"].to_pylist(), rows["tokens"].to_pylist()
        chosen = [i for i, text in enumerate(tokens) if SHORTEST <= len(text) <= LONGEST and _SKIPPED.isdisjoint(text)]
        edited = _lists(rows, "changed")
        chosen = [i for i in chosen if edited[i] or zlib.crc32(texts[i].encode()) < self.share * 2**32]
        parses = dict(zip(chosen, self.parse([texts[i] for i in chosen]), strict=True))
        return pa.array([words.written(parses.get(i, [])) for i in range(len(rows))], pa.string())


@dataclass
class SyntacticContrasts(DerivedColumn):
    """For each row, a contrast of each kind that its parse allows. They follow from the shard alone."""

    name = "contrasts"
    prefixed: Mapping[str, str]

    def identity(self) -> Any:
        return [RULES_VERSION, fingerprint(sorted(self.prefixed.items()))]

    def compute(self, rows: pa.Table) -> pa.Array:
        trees = [tree_of(words.read(parse)) for parse in rows["dependencies"].to_pylist()]
        parsed = list(filter(None, trees))
        writer = Writer(Negator(self.prefixed), changes.Substitutes(parsed), parsed)
        made = []
        for tree, tokens, same, changed in zip(
            trees, *(_lists(rows, n) for n in ("tokens", "same", "changed")), strict=True
        ):
            found = list(writer(tree, changed)) if tree else []
            if same and changed:
                chance = Random(" ".join(tokens))
                others = (BASIC.split(chance.choice(texts), 2 * LONGEST) for texts in (same, changed))
                found.append(("entailment", [_unlinked(one) for one in (tokens, *others)]))
            made.append([_stored(*one) for one in found])
        return pa.array(made, _TYPE)


def _unlinked(tokens: Tokens) -> Linked:
    return tokens, [NO_LINK] * len(tokens)


def _joined(first: Linked, second: Linked) -> Linked:
    return first[0] + second[0], first[1] + [link + len(first[0]) if link != NO_LINK else link for link in second[1]]


def _lists(rows: pa.Table, name: str) -> list[list[str]]:
    return rows[name].to_pylist() if name in rows.schema.names else [[]] * len(rows)


def _stored(kind: str, four: Sequence[Linked]) -> dict[str, Any]:
    links = np.array([link for _, targets in four for link in targets], np.int8)
    return {"kind": kind, "sentences": "\n".join(" ".join(tokens) for tokens, _ in four), "links": links.tobytes()}


@dataclass
class Writer:
    """Makes a tree's contrasts. A changed sentence is paraphrased too, so that the edit's artefacts are no cue.

    Half of the answers to questions stand in a passage, beside one of `neighbours`.
    """

    negator: Negator
    substitute: Edit
    neighbours: Sequence[Node]

    def __call__(self, tree: Node, changed: Sequence[str] = ()) -> Iterator[tuple[str, list[Linked]]]:
        """`changed` has human-written contradictions of it."""
        chance = Random(str(tree))
        end, found = "." if chance.random() < 0.85 else "", []
        for kind, four in [*self._exchanges(tree, chance), *self._negations(tree, chance)]:
            ends = ["?", ".", "?", "."] if kind == "question" else [end] * 4
            found.append((kind, [linked(*pair, chance.random() < 0.25) for pair in zip(four, ends, strict=True)]))
        found += (one for text in changed for one in self._claims(tree, BASIC.split(text, 2 * LONGEST), chance))
        for kind, texts in found:
            if kind.endswith("question") and chance.random() < 0.5:
                beside, order = linked(chance.choice(self.neighbours), "."), chance.choice([1, -1])
                texts[1::2] = [_joined(*(answer, beside)[::order]) for answer in texts[1::2]]
            if len({tuple(tokens) for tokens, _ in texts[:3]}) == 3 and max(len(tokens) for tokens, _ in texts) < 128:
                yield kind, texts

    def _exchanges(self, tree: Node, chance: Random) -> Iterator[tuple[str, list[Node]]]:
        edits = {"roles": changes.roles, "attachment": changes.attachment, "substitute": self.substitute}
        for kind, edit in edits.items():
            if edit(other := tree.copy(), chance):
                yield kind, [tree, paraphrased(tree, chance), other, paraphrased(other, chance)]

    def _negated(self, tree: Node, index: int, chance: Random) -> Node | None:
        word = (copy := tree.copy()).at(index)
        return copy if word and self.negator.negate(word, chance) else None

    def _negations(self, tree: Node, chance: Random) -> Iterator[tuple[str, list[Node]]]:
        affirmed = affirm(plain := tree.copy())
        if not (places := [word.index for word in self.negator.places(plain)]):
            return
        index = affirmed.index if affirmed and affirmed.index in places else chance.choice(places)
        negative = tree if affirmed and affirmed.index == index else self._negated(plain, index, chance)
        again = self._negated(reworded := paraphrased(plain, chance), index, chance)
        fours = {"polarity": [plain, reworded, negative, again]}
        if others := [place for place in places if place != index and plain.at(place).child(*SUBJECTS, "cop")]:  # type: ignore[union-attr]
            other = chance.choice(others)
            fours["scope"] = [negative, again, *(self._negated(one, other, chance) for one in (plain, reworded))]
        if asked := question(reworded if chance.random() < 0.3 else plain, index, chance):
            fours["question"] = [asked, plain, self._negated(asked, index, chance), negative]
        for kind, four in fours.items():
            if len(whole := [one for one in four if one]) == 4:
                yield kind, whole

    def _claims(self, tree: Node, other: Tokens, chance: Random) -> Iterator[tuple[str, list[Linked]]]:
        """A human-written contradiction counts only if it is a minimal edit, which keeps most of the words."""
        original = linked(tree, ".")
        if len({*original[0]} & {*other}) < 0.6 * len({*original[0], *other}):
            return
        yield "claim", [original, linked(paraphrased(tree, chance), "."), _unlinked(other)]
        if tree.left and tree.left[0].relation in SUBJECTS:
            start, asking = len(linked(tree.left[0], "")[0]), chance.choice(["who", "what"])
            if original[0][:start] == other[:start]:
                first, second = (_unlinked([asking, *tokens[start:-1], "?"]) for tokens in (original[0], other))
                yield "claim_question", [first, original, second, _unlinked(other)]
