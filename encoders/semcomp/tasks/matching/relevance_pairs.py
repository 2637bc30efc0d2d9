"""What the relevance head learns from: small groups of queries and passages, made from a shard's rows.

A group of two opposed questions is labelled by how it was made. A group for search has one query, its own passages and
those that BM25 finds in the shard, and a cross-encoder labels it.
"""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import torch
from scipy.special import expit

from semcomp.component import DerivedColumn
from semcomp.engine import has_bfloat16
from semcomp.errors import UserError
from semcomp.features.bm25 import BM25
from semcomp.inference.reranking import pair_scores
from semcomp.io.files import fingerprint
from semcomp.syntax import words
from semcomp.syntax.links import linked
from semcomp.syntax.negation import Negator
from semcomp.syntax.paraphrases import paraphrased
from semcomp.syntax.questions import question
from semcomp.syntax.tree import Node, tree_of
from semcomp.tasks.matching.groups import GROUPS
from semcomp.tasks.matching.negated_questions import Asker, Opposed
from semcomp.text.edits.english import FUNCTION_WORDS, Tokens
from semcomp.text.tokenizers.basic import BASIC

RULES_VERSION = 1
"""Raise it when the same rows would give other groups."""
TEMPERATURE = 3.0
"""The teacher's logits are divided by this, or nearly all of its targets would be 0 or 1."""
_SEARCHED = 0.2
"""The share of the rows with a passage that get a group for search, and no other."""
_CONTEXT, _PASSAGE = 20, (30, 110)
"""In tokens: the most on each side of an opposed sentence; the least and the most that a passage is cut to."""
_MINED, _CANDIDATES = 2, 5
_CONTRADICTED = ("claims", "edits")

Group = dict[str, Any]


def _tokens(text: str | None) -> Tokens:
    return BASIC.split(text or "", 1000)


class _Row(NamedTuple):
    """`before` and `after` are the rest of the sentence's paragraph. A question has only `after`: its answer."""

    tokens: Tokens
    tree: Node | None
    before: Tokens
    after: Tokens
    is_question: bool
    contradiction: Tokens

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "_Row":
        before, inside, after = (row.get("passage") or "").partition(row["text"])
        if is_question := bool(before and not inside):
            before, after = "", before
        tree = tree_of(words.read(row["dependencies"]))
        edited = _tokens(row.get("second_text")) if row.get("origin") in _CONTRADICTED else []
        return cls(row["tokens"], tree, _tokens(before), _tokens(after), is_question, edited)

    def passage(self, chance: Random, with_sentence: bool = True) -> Tokens:
        middle = self.tokens if with_sentence and not self.is_question else []
        room = max(chance.randint(*_PASSAGE) - len(middle), 0)
        before = self.before[::-1][: max(chance.randint(0, room), room - len(self.after))][::-1]
        return [*before, *middle, *self.after[: room - len(before)]]


def _group(kind: str, queries: Sequence[Tokens], passages: Sequence[Tokens], targets: Sequence[float]) -> Group:
    queries_and_passages = ([" ".join(tokens) for tokens in texts] for texts in (queries, passages))
    return dict(zip(("kind", "queries", "passages", "targets"), (kind, *queries_and_passages, targets), strict=True))


def _in_context(opposed: Opposed, row: _Row, chance: Random) -> Group:
    """Both sentences stand among the same words. The questions may gain a word or two of those, as people's do."""
    before, after = row.before[::-1][: chance.randint(0, _CONTEXT)][::-1], row.after[: chance.randint(0, _CONTEXT)]
    start = chance.randrange(len(row.after) + 1)
    extra = [word for word in row.after[start : start + chance.choice([0, 0, 2, 3])] if word.isalnum()]
    questions = [[*asked[:-1], *extra, asked[-1]] for asked in opposed.questions]
    return _group(opposed.kind, questions, [[*before, *one, *after] for one in opposed.sentences], [1, 0, 0, 1])


def _query(row: _Row, chance: Random) -> Tokens:
    """A question, a claim, or a few keywords."""
    if row.is_question:
        return row.tokens
    form = chance.choices(["question", "claim", "keywords"], [5, 2, 3])[0]
    if row.tree and form == "claim":
        return linked(paraphrased(row.tree, chance), ".")[0]
    if row.tree and form == "question" and (asked := question(row.tree, chance.choice(row.tree.words()).index, chance)):
        return linked(asked, chance.choice(["?", ""]))[0]
    keywords = [word for word in row.tokens if len(word) > 1 and word not in FUNCTION_WORDS]
    start = chance.randrange(max(len(keywords) - 2, 1))
    return [word for word in keywords[start : start + chance.randint(2, 6)] if chance.random() < 0.85]


def _searches(rows: Sequence[_Row], chance: Random) -> Iterator[tuple[int, Group]]:
    """Groups with no targets, each after its row. A paragraph without the query's sentence has few of its words."""
    places = [place for place, row in enumerate(rows) if row.before or row.after]
    passages = [rows[place].passage(chance) for place in places]
    index = BM25(map(" ".join, passages), {"en": 1.0})
    for own, place in enumerate(places):
        if chance.random() < _SEARCHED and (query := _query(row := rows[place], chance)):
            scores = index.scores([" ".join(query)])[0]
            best = [other for other in np.argsort(-scores, kind="stable")[:_CANDIDATES].tolist() if other != own]
            found = [passages[other] for other in chance.sample(best, min(len(best), _MINED))]
            found.append(passages[own] if row.is_question or chance.random() < 0.6 else chance.choice(passages))
            found += [] if row.is_question else [row.passage(chance, with_sentence=False)]
            yield place, _group("search", [query], found, [])


@dataclass
class RelevanceGroups(DerivedColumn):
    """For each row, its groups: `queries` and `passages` as spaced tokens, and `targets` for each query in turn.

    It reads `text`, `tokens` and `dependencies`, and where they are there `passage`, `second_text` and `origin`.
    `teacher` is a cross-encoder's name or folder. With none, there are no groups for search.
    """

    name = "answers"
    uses_gpu = True
    prefixed: Mapping[str, str]
    antonyms: Mapping[str, Sequence[str]]
    teacher: str | None = None

    def identity(self) -> Any:
        return [
            RULES_VERSION,
            self.teacher,
            fingerprint([sorted(self.prefixed.items()), sorted(self.antonyms.items())]),
        ]

    @cached_property
    def cross_encoder(self) -> Any:
        from semcomp.models.transformer.heads import open_baseline

        name = str(self.teacher)
        if "pairs" not in (model := open_baseline(name, self.device, None, name)).abilities:
            raise UserError(f"{name} is no cross-encoder; name one as the teacher of relevance, or null.")
        return model

    def _label(self, groups: Sequence[Group]) -> None:
        model = self.cross_encoder
        texts = [text for one in groups for passage in one["passages"] for text in (one["queries"][0], passage)]
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16(torch.device("cpu"))):
            logits = pair_scores(model, [model.tokenizer(text)[0] for text in texts], of_queries=True)
        targets = iter(expit(logits / TEMPERATURE).tolist())
        for group in groups:
            group["targets"] = [next(targets) for _ in group["passages"]]

    def compute(self, rows: pa.Table) -> pa.Array:
        read, asker = list(map(_Row.of, rows.to_pylist())), Asker(Negator(self.prefixed), self.antonyms)
        chance = Random(zlib.crc32(" ".join(token for row in read[:10] for token in row.tokens).encode()))
        in_paragraphs = [row for row in read if row.after and not row.is_question]
        made: list[list[Group]] = [[] for _ in read]
        for row, groups in zip(read, made, strict=True):
            opposed, context = None, row
            if row.contradiction:
                opposed = asker.of_edit(row.tokens, row.contradiction, row.tree, chance)
                context = chance.choice(in_paragraphs or [row])
            elif row.tree and (row.before or row.after) and not row.is_question:
                opposed = asker.of_tree(row.tree, chance)
            groups += [_in_context(opposed, context, chance)] if opposed else []
        if self.teacher and any(row.before or row.after for row in read) and (searches := [*_searches(read, chance)]):
            self._label([group for _, group in searches])
            for place, group in searches:
                made[place] = [group]
        return pa.array(made, GROUPS)
