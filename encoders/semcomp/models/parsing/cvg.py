"""The compositional vector grammar."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from semcomp.embeddings.table import commonest_first
from semcomp.models.dropout import Dropout
from semcomp.models.encoder import Encoded
from semcomp.models.parsing.counts import RuleCounts, category, count_rules
from semcomp.models.parsing.encoder import Parsed
from semcomp.models.parsing.grammar import Candidates, TreebankGrammar
from semcomp.models.parsing.pcfg import PCFG, PCFGConfig
from semcomp.models.parsing.untied import Shapes, UntiedCell
from semcomp.sentences import Sentences
from semcomp.structure.parses import Parse
from semcomp.structure.trees import Forest

DRAWN = 12
"""A report draws the matrices of this many of the commonest pairs."""


class CVGConfig(PCFGConfig):
    size: int = Field(25, ge=1, le=128, description="The dimensions of a node's vector.")
    tied: bool = Field(False, description="One matrix and one scoring vector for every pair of categories.")
    min_count: int = Field(2, ge=1, description="Rarer pairs of categories share a matrix.")
    folds: int = Field(10, ge=2, le=100, description="A training sentence is parsed by the grammar of the other folds.")
    dropout: float = Field(0.0, ge=0, lt=1, description="On the word vectors.")


class NBestList(NamedTuple):
    """A training sentence's candidate parses, with their log probabilities and bracket errors."""

    shapes: Shapes
    scores: np.ndarray
    errors: np.ndarray


class CVG(PCFG):
    """Socher et al. (2013, at ACL): the grammar's candidates, reranked. For children of the categories B and C,

        leaf:    p = tanh(L x + b')
        parent:  p = tanh(W^BC [b; c; 1])        s(p) = v^BC · p + log P(A → B C)
        loss = max over candidates y of (s(y) + κ Δ(y)) − s(y*)

    A tree's score is the sum over its nodes. W^BC is [size, 2 size + 1], and starts as 0.5 [I I 0] + ε. y* is the
    candidate with the fewest wrong and missing brackets, and Δ counts how many more y has.
    """

    Config = CVGConfig
    config: CVGConfig
    gives_vectors, builds_trees, reads_spelling = True, True, False

    def __init__(self, config: CVGConfig, width: int) -> None:
        super().__init__(config, width)
        self.size, self.cell, self.dropout = config.size, UntiedCell(width, config.size), Dropout(config.dropout)
        self.take([Counter() for _ in range(config.folds)])

    def take(self, folds: list[RuleCounts]) -> None:
        super().take(folds)
        pairs = Counter[tuple[str, str]]()
        for counts in folds:
            for (kind, _, left, right), count in counts.items():
                if kind == "binary" and not self.config.tied:
                    pairs[category(left), category(right)] += count
        self.pairs = [pair for pair in commonest_first(pairs) if pairs[pair] >= self.config.min_count]
        self.kinds = {kind: index for index, kind in enumerate(sorted({*sum(self.pairs, ())}), 1)}
        table = np.zeros((len(self.kinds) + 1,) * 2, np.int64)
        for index, (left, right) in enumerate(self.pairs, 1):
            table[self.kinds[left], self.kinds[right]] = index
        self.cell.make(table)
        self._others: dict[int, TreebankGrammar] = {}
        self._cached: dict[str, NBestList] = {}

    def fold(self, tokens: Sequence[str]) -> int:
        """Copies of a sentence are in the same fold."""
        return zlib.crc32(" ".join(tokens).encode(errors="replace")) % self.config.folds

    def fit(self, parses: Iterable[Parse]) -> None:
        folds: list[RuleCounts] = [Counter() for _ in self.folds]
        for parse in parses:
            folds[self.fold(parse.tokens)].update(count_rules([parse], self.config))
        self.take(folds)

    def held_out(self, tokens: Sequence[str]) -> Candidates:
        """A training sentence's candidates, from a grammar that never saw it."""
        if (fold := self.fold(tokens)) not in self._others:
            self._others[fold] = TreebankGrammar(sum(self.folds[:fold] + self.folds[fold + 1 :], Counter()))
        return self._others[fold].candidates(tokens, self.config.candidates)

    def _shapes(self, found: Candidates) -> Shapes:
        kinds = np.array([self.kinds.get(kind, 0) for kind in found.grammar.kinds], np.int16)
        starts, stops, rules = np.moveaxis(found.nodes, 2, 0)
        return Shapes((stops - starts).astype(np.int16), kinds[found.grammar.unary.parent[rules]])

    def _n_best(self, gold: Parse) -> NBestList:
        if (key := gold.written()) not in self._cached:
            found = self.held_out(gold.tokens)
            self._cached[key] = NBestList(self._shapes(found), found.scores, found.errors(gold))
        return self._cached[key]

    @torch.no_grad()
    def _scores(self, words: Tensor, sentences: Sentences, shapes: Sequence[Shapes]) -> list[np.ndarray]:
        """The network's part of each tree's score."""
        with torch.autocast(words.device.type, enabled=False):
            _, scores, nodes = self.cell.run(words.float(), sentences, shapes)
        return [scores[tree].double().sum(dim=1).cpu().numpy() for tree in nodes]

    def parse(self, words: Tensor, sentences: Sentences, with_candidates: bool = False) -> list[Parsed]:
        found = [self.grammar.candidates(tokens, self.config.candidates) for tokens in sentences]
        scores = self._scores(words, sentences, list(map(self._shapes, found)))
        return [
            Parsed(trees[(trees.scores + more).round(9).argmax()], trees)
            for trees, more in zip(found, scores, strict=True)
        ]

    def loss(self, words: Tensor, sentences: Sentences, golds: Sequence[Parse], margin: float) -> Tensor:
        words, lists, shapes, fixed = self.dropout(words), list(map(self._n_best, golds)), [], 0.0
        for one, scores in zip(lists, self._scores(words, sentences, [one.shapes for one in lists]), strict=True):
            given = one.scores + margin * one.errors
            rival, best = (scores + given).argmax(), np.lexsort((-scores - given, one.errors))[0]
            shapes.append(one.shapes.only([rival, best]))
            fixed += given[rival] - given[best]
        _, by_node, nodes = self.cell.run(words, sentences, shapes)
        rivals, bests = by_node[torch.cat(nodes, dim=1)]
        return (rivals - bests).sum() + fixed

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        parses, shapes = self.parse_texts(words, sentences), []
        for parse in parses:
            kinds = [self.kinds.get(kind, 0) for kind in parse.kinds()]
            shapes.append(Shapes(np.diff(parse.spans()).T, np.array([kinds])))
        vectors, _, nodes = self.cell.run(words, sentences, shapes)
        return Encoded.of_nodes(vectors[torch.cat(nodes, dim=1)[0]], Forest.of([parse.tree for parse in parses]))

    def details(self) -> dict[str, Any]:
        drawn = dict(enumerate(map(" ".join, self.pairs[:DRAWN]), 1)) or {0: "every pair"}
        matrices = self.cell.matrices.detach().double().cpu().numpy().round(2)
        return {"matrices": {name: matrices[index].tolist() for index, name in drawn.items()}}
