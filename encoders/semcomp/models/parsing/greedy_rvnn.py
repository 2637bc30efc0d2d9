"""The recursive network that parses by itself."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Literal, cast

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear, softplus

from semcomp import engine
from semcomp.engine.transfer import to_device
from semcomp.io.files import read_json, write_json
from semcomp.models.convolutional.windows import gathered, windows
from semcomp.models.dropout import Dropout
from semcomp.models.encoder import Encoded
from semcomp.models.merging import merge_greedily
from semcomp.models.parsing.encoder import Parsed, ParsingEncoder
from semcomp.models.recursive.rvnn import RvNNCell, RvNNConfig
from semcomp.sentences import Sentences
from semcomp.structure.parses import Parse
from semcomp.structure.trees import Forest, Indices, ranges

FILE = "categories.json"

Join = Callable[[Tensor, Tensor], Tensor]


def _labels(parse: Parse) -> list[tuple[str, str]]:
    """Each node's categories, and its tag if it is a word."""
    tags = iter(parse.tags)
    return [
        (chain, next(tags) if left < 0 else "") for chain, left in zip(parse.categories, parse.tree.left, strict=True)
    ]


def _keys(starts: Indices, stops: Indices) -> Indices:
    return starts << 32 | stops


def _neighbours(gold: Forest, firsts: Indices) -> tuple[Indices, Indices]:
    """Every two nodes of one tree that lie side by side and are not siblings. `firsts` are the trees' first tokens."""
    starts, stops = gold.spans
    order, parents = np.argsort(starts, kind="stable"), np.flatnonzero(gold.left >= 0)
    a = np.flatnonzero(~np.isin(stops, firsts))
    low, high = starts[order].searchsorted(stops[a]), starts[order].searchsorted(stops[a], "right")
    a, b = np.repeat(a, high - low), order[ranges(low, high)]
    apart = ~np.isin(_keys(a, b), _keys(gold.left[parents].astype(np.int64), gold.right[parents]))
    return a[apart], b[apart]


class GreedyConfig(RvNNConfig):
    context: int = Field(0, ge=0, le=8, description="Words on each side of a phrase that its vector also reads.")
    loss: Literal["tree", "joins"] = Field(
        "tree", description="Whether whole trees are scored in training, or each join."
    )


class ContextCell(RvNNCell):
    """A word comes beside the term of the words around it, and a parent has that term as its third argument."""

    def leaf(self, words: Tensor) -> Tensor:
        return (self.from_word(words[:, : -self.size]) + words[:, -self.size :]).tanh()

    def compose(self, left: Tensor, right: Tensor, around: Tensor | float = 0.0) -> Tensor:
        return (self.from_children(torch.cat([left, right], dim=1)) + around).tanh()


class GreedyRvNN(ParsingEncoder):
    """Socher et al. (2011, at ICML). The two neighbours whose parent scores highest are joined, until one is left.

        p = tanh(W [a; b] + bias)        s(p) = v · p        category = softmax(U p + b')
        loss = max(0, s(y) + κ Δ(y) − s(y*)) + the cross-entropy of the categories at the nodes of y*

    y* is the treebank's tree made binary, and Δ counts the spans that are not in it. y is the tree that the same
    search finds when each such span scores κ more. That loss is 0 whenever y* outscores what the search finds, even if
    the search goes wrong. The loss `joins` teaches the search's own choices instead, over every two neighbouring nodes
    of y*: log(1 + exp(−s(p))) if they are siblings, and log(1 + exp(s(p))) if not.

    With `context` (Socher, Manning and Ng 2010), C [the words before the node] + C' [those after] is added inside the
    tanh, with other matrices for the leaves. Beyond a sentence's ends are zeros.
    """

    Config = GreedyConfig
    builds_trees = True

    def __init__(self, config: GreedyConfig, width: int) -> None:
        super().__init__()
        self.config, self.size, self.dropout = config, config.size, Dropout(config.dropout)
        self.cell = (ContextCell if config.context else RvNNCell)(width, config.size)
        self.scorer = nn.Linear(config.size, 1, bias=config.loss == "joins")
        sides = (nn.Linear(config.context * width, 2 * config.size, bias=False) for _ in range(2))
        self.sides = nn.ModuleList(sides if config.context else [])
        self._take([("", ""), ("", "X")])

    def _take(self, labels: Iterable[Sequence[str]]) -> None:
        self.labels = [(chain, tag) for chain, tag in labels]
        self.ids = {label: i for i, label in enumerate(self.labels)}
        self.output = nn.Linear(self.size, len(self.labels))

    def fit(self, parses: Iterable[Parse]) -> None:
        self._take(sorted({("", ""), *(label for parse in parses for label in _labels(parse))}))

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, self.labels)

    def restore(self, folder: Path) -> None:
        self._take(read_json(folder / FILE))

    def _in_context(self, words: Tensor, sentences: Sentences) -> tuple[Tensor, Tensor, Tensor]:
        """For each token: its leaf's input, and the terms of a phrase that starts there and of one that ends there."""
        tokens, reach = words[to_device(sentences.tokens, words)], np.arange(1, self.config.context + 1)
        weights = (side.weight.to(words) for side in cast(Iterable[nn.Linear], self.sides))
        (before, starting), (after, ending) = (
            linear(gathered(tokens, windows(sentences.offsets, shifts)).flatten(1), weight).chunk(2, 1)
            for weight, shifts in zip(weights, (-reach, reach), strict=True)
        )
        return torch.cat([tokens, before + after], dim=1), starting, ending

    def _nodes(self, words: Tensor, sentences: Sentences, forest: Forest) -> tuple[Tensor, Join]:
        """The nodes' vectors, and what gives the parents that any two of them would have."""
        if not self.sides:
            nodes = engine.run(self.cell, words, sentences.tokens, forest)
            return nodes, lambda a, b: self.cell.compose(nodes[a], nodes[b])
        leaves, starting, ending = self._in_context(words, sentences)
        starts, stops = (to_device(ends, words) for ends in forest.spans)
        starting, ending = starting.index_select(0, starts), ending.index_select(0, stops - 1)
        nodes = engine.run(self.cell, leaves, np.arange(len(leaves)), forest, starting + ending)
        return nodes, lambda a, b: cast(ContextCell, self.cell).compose(nodes[a], nodes[b], starting[a] + ending[b])

    @torch.no_grad()
    def search(self, words: Tensor, sentences: Sentences, gold: Forest | None = None, margin: float = 0.0) -> Forest:
        cell, scorer = deepcopy(self.cell).double(), self.scorer.weight[0].double()
        right = _keys(*gold.spans) if gold else np.zeros(0, np.int64)
        if self.sides:
            leaves, starting, ending = self._in_context(words.double(), sentences)
            leaves = cell.leaf(leaves)
        else:
            leaves = cell.leaf(words.double())[to_device(sentences.tokens, words)]

        def weigh(pairs: Tensor, start: Indices, split: Indices, stop: Indices) -> tuple[Tensor, np.ndarray]:
            around = [starting[start] + ending[stop - 1]] if self.sides else []
            parents = cell.compose(*pairs.unbind(1), *around)
            return parents, margin * np.isin(_keys(start, stop), right) - (parents @ scorer).cpu().numpy()

        return merge_greedily(leaves, sentences, weigh)

    def _logits(self, nodes: Tensor, forest: Forest) -> Tensor:
        """A word takes a label that has a tag, and a phrase one that has none."""
        tagged = np.array([bool(tag) for _, tag in self.labels])
        barred = to_device((forest.left < 0)[:, None] != tagged, nodes)
        return self.output(nodes).float().masked_fill(barred, -torch.inf)

    def parse(self, words: Tensor, sentences: Sentences, with_candidates: bool = False) -> list[Parsed]:
        forest, results = self.search(words, sentences), []
        chosen = self._logits(self._nodes(words, sentences, forest)[0], forest).argmax(dim=1)
        for index, ids in enumerate(np.split(chosen.cpu().numpy(), forest.offsets[1:-1])):
            categories, tags = zip(*(self.labels[label] for label in ids), strict=True)
            results.append(Parsed(Parse(sentences[index], list(filter(None, tags)), forest[index], list(categories))))
        return results

    def loss(self, words: Tensor, sentences: Sentences, golds: Sequence[Parse], margin: float) -> Tensor:
        words, gold = self.dropout(words), sentences.trees
        true, join = self._nodes(words, sentences, gold)
        labels = to_device(np.array([self.ids[label] for parse in golds for label in _labels(parse)]), words)
        naming = cross_entropy(self._logits(true, gold), labels, reduction="sum")
        if self.config.loss == "joins":
            false = join(*(to_device(side, words) for side in _neighbours(gold, sentences.offsets)))
            parents = true[to_device(gold.left >= 0, words)]
            return softplus(-self.scorer(parents).float()).sum() + softplus(self.scorer(false).float()).sum() + naming
        rival = self.search(words, sentences, gold, margin)
        found = self._nodes(words, sentences, rival)[0]
        wrong = to_device(~np.isin(_keys(*rival.spans), _keys(*gold.spans)), words)
        # Both trees have the same leaves, whose scores cancel.
        leads = self.scorer(found - true)[:, 0].float() + margin * wrong
        owners = to_device(np.repeat(np.arange(len(gold)), np.diff(gold.offsets)), words)
        return leads.new_zeros(len(gold)).index_add(0, owners, leads).relu().sum() + naming

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        forest = Forest.of([parse.tree for parse in self.parse_texts(words, sentences)])
        return Encoded.of_nodes(self._nodes(words, sentences, forest)[0], forest)
