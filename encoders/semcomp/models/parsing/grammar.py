"""A probabilistic context-free grammar, ready to parse with."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import log

import numpy as np

from semcomp.errors import UserError
from semcomp.metrics.evalb import COLLINS
from semcomp.models.parsing.cky import Doubles, Rules, k_best
from semcomp.models.parsing.counts import ROOT, RuleCounts, category
from semcomp.models.parsing.lexicon import Lexicon
from semcomp.structure.parses import Parse
from semcomp.structure.trees import Indices, Tree, offsets_of

LONGEST = 100
"""CKY is cubic, so a sentence of more tokens is cut in two, at a comma or the like if one is near its middle."""
GLUE_COST = 200.0
"""Any phrases can be glued under an X at this cost for each, so every sentence has a tree."""
_GLUE, _PIECE = "X\tglue", "X\tpiece"

Rule = tuple[str, str, str, float]


@dataclass(frozen=True)
class Candidates:
    """A sentence's likeliest derivations, the best first, as `k_best` gives them."""

    grammar: TreebankGrammar
    tokens: Sequence[str]
    nodes: Indices
    scores: Doubles

    def __getitem__(self, index: int) -> Parse:
        starts, stops, rules = self.nodes[index].T
        inner, places = stops - starts > 1, np.arange(len(rules))
        sides = places - 2 * np.roll(stops - starts, 1), places - 1
        tree = Tree(*(np.where(inner, side, -1).tolist() for side in sides))
        tags = [self.grammar.kinds[symbol] for symbol in self.grammar.unary.first[rules[~inner]]]
        return Parse(list(self.tokens), tags, tree, [self.grammar.chains[rule] for rule in rules])

    def errors(self, gold: Parse) -> Indices:
        """For each, the brackets that it has wrong and those that it lacks."""
        places, shape = COLLINS.places(gold.tags), (len(self.tokens) + 1,) * 2 + (len(self.grammar.chains),)
        keys, where = np.unique(np.ravel_multi_index(tuple(self.nodes.T), shape).T, return_inverse=True)
        wanted, errors = COLLINS.scored(gold.brackets(), places), []
        for start, stop, rule in np.transpose(np.unravel_index(keys, shape)).tolist():
            given = COLLINS.scored([(label, start, stop) for label in self.grammar.chains[rule].split()], places)
            errors.append(sum(count - 2 * min(count, wanted[bracket]) for bracket, count in given.items()))
        return wanted.total() + np.array(errors)[where].sum(axis=1)


class TreebankGrammar:
    """Each rule's probability is its share of its parent's count."""

    def __init__(self, counts: RuleCounts) -> None:
        if not counts:
            raise UserError("This grammar has counted no trees; train it on more of them.")
        totals, rules = Counter[tuple[str, str]](), dict[str, list[Rule]](binary=[], unary=[], word=[])
        for (kind, parent, _, _), count in counts.items():
            totals[kind, parent] += count
        for (kind, parent, first, second), count in sorted(counts.items()):
            rules[kind].append((parent, first, second, log(count / totals[kind, parent])))
        for (kind, symbol), count in sorted(totals.items()):
            if kind != "unary" and symbol.count("\t") == 1:
                chain, share = category(symbol) * (kind == "binary"), log(count / totals.total())
                rules["unary"] += [(_PIECE, symbol, chain, share), (ROOT, symbol, chain, share - GLUE_COST)]
        rules["unary"] += [(_PIECE, _GLUE, "", 0.0), (ROOT, _GLUE, "X", 0.0)]
        rules["binary"].append((_GLUE, _PIECE, _PIECE, -GLUE_COST))

        symbols = sorted({rule[0] for group in rules.values() for rule in group})
        self.ids = {symbol: index for index, symbol in enumerate(symbols)}
        self.kinds = [category(symbol) for symbol in symbols]
        binary, unary = (sorted(rules[kind], key=lambda rule: rule[1]) for kind in ("binary", "unary"))
        self.binary, self.unary = self._packed(binary), self._packed(unary)
        self.chains, self.glued = [rule[2] for rule in unary], unary.index((ROOT, _GLUE, "X", 0.0))
        words = {
            (self.ids[a], b, bool(c)): count for (kind, a, b, c), count in sorted(counts.items()) if kind == "word"
        }
        self.lexicon = Lexicon(words, self.kinds)

    def _packed(self, rules: list[Rule]) -> Rules:
        *names, scores = zip(*rules, strict=True)
        parent, first, second = (np.array([self.ids.get(name, 0) for name in column], np.uint32) for column in names)
        by_first, by_parent = (offsets_of(np.bincount(column, minlength=len(self.ids))) for column in (first, parent))
        order = np.argsort(parent, kind="stable")
        return Rules(parent, first, second, np.array(scores, np.float32), by_first, by_parent, order)

    def candidates(self, tokens: Sequence[str], most: int = 1) -> Candidates:
        """A sentence over `LONGEST` has just one."""
        if (size := len(tokens)) <= LONGEST:
            found = k_best(self.lexicon(tokens), self.binary, self.unary, self.ids[ROOT], most, GLUE_COST / 2)
            return Candidates(self, tokens, *found)
        cuts = range(size // 4, size - size // 4)
        cut = min(cuts, key=lambda cut: (tokens[cut - 1] not in (",", ";", ":", "--"), abs(2 * cut - size)))
        left, right = self.candidates(tokens[:cut]), self.candidates(tokens[cut:])
        nodes = np.concatenate([left.nodes, right.nodes + (cut, cut, 0), [[(0, size, self.glued)]]], axis=1)  # noqa: RUF005
        return Candidates(self, tokens, nodes, left.scores + right.scores - GLUE_COST)
