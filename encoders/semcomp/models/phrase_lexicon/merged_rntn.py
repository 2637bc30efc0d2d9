"""The RNTN, merged with the sentiment of n-grams from a phrase lexicon."""

from dataclasses import replace
from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from semcomp import engine
from semcomp.engine.kernel import At, Row, get, put
from semcomp.engine.transfer import select_rows, to_device
from semcomp.lexical.phrase_lexicon import GRADES, SOURCES, PhraseLexicon, PhraseLexiconConfig, of_nodes, one_hot
from semcomp.models.encoder import Encoded
from semcomp.models.recursive.encoder import RecursiveEncoder
from semcomp.models.recursive.rntn import RNTNCell, RNTNConfig
from semcomp.sentences import Sentences

How = Literal["bilinear", "gated", "tensor"]


class MergedConfig(PhraseLexiconConfig, RNTNConfig):
    merge: How = Field("bilinear", description="How the composed vector and the lexicon's are merged.")


class Merge(nn.Module):
    """It starts by passing the composed vector on."""

    def __init__(self, how: How, size: int, whole: int) -> None:
        super().__init__()
        self.how, both = how, size + whole
        self.linear = nn.Linear(both, size, bias=how != "tensor")
        with torch.no_grad():
            self.linear.weight[:, :size].mul_(0.1).add_(torch.eye(size), alpha=2 if how == "gated" else 1)
        if how == "gated":
            self.from_whole, self.from_parts = nn.Linear(whole, size), nn.Linear(size, whole)
        if how == "tensor":
            self.tensor = nn.Parameter(torch.empty(size, both, both).uniform_(-0.05, 0.05))

    def forward(self, parts: Tensor, whole: Tensor) -> Tensor:
        x = torch.cat([parts, whole], dim=1)
        if self.how == "gated":
            x = x * torch.cat([self.from_whole(whole), self.from_parts(parts)], dim=1).sigmoid()
        if self.how == "tensor":
            return (torch.einsum("ni,kij,nj->nk", x, self.tensor, x) / x.shape[1] + self.linear(x)).tanh()
        return self.linear(x).tanh()


class MergedCell(RNTNCell):
    def __init__(self, width: int, config: MergedConfig, whole: int) -> None:
        super().__init__(width, config.size, config.tensor_scale)
        self.merge = Merge(config.merge, config.size, whole)

    def compose(self, left: Tensor, right: Tensor, whole: Tensor | None = None) -> Tensor:
        parts = super().compose(left, right)
        if whole is None or not len(rows := whole.any(dim=1).nonzero()[:, 0]):
            return parts
        return parts.index_copy(0, rows, self.merge(parts[rows], whole[rows]))


def _copy(gates: Row, state: Row, at: At) -> None:
    put(state, 0, at, get(gates, 0, at))


def _copy_gradient(gates: Row, state: Row, d_state: Row, at: At) -> None:
    put(gates, 0, at, get(d_state, 0, at))


class _UpperCell(engine.FusedCell):
    """The plain RNTN, over leaves that are phrases' vectors already. It lets long phrases take the fused path."""

    kernels = RNTNCell.kernels._replace(leaf=_copy, leaf_gradient=_copy_gradient)
    blocks = 1

    def __init__(self, cell: MergedCell) -> None:
        super().__init__()
        self.cell, self.size = cell, cell.size

    def products(self) -> list[tuple[Tensor, Tensor]]:
        _, (weight, bias) = self.cell.products()
        return [(torch.eye(self.size, device=weight.device), bias.new_zeros(self.size)), (weight, bias)]

    def leaf(self, words: Tensor) -> Tensor:
        return words

    def compose(self, left: Tensor, right: Tensor) -> Tensor:
        return self.cell.compose(left, right)


class MergedRNTN(RecursiveEncoder):
    """Zhu, Guo and Sobhani (2015). The RNTN composes a phrase's vector i. If the phrase is in the lexicon, e is its
    grade as a one-hot vector, x = [i; e], and the phrase's vector is instead

        bilinear:  m = tanh(W x + b)
        gated:     m = tanh(W (g ∗ x) + b)        g = σ([W_ge e; W_gi i] + b_g)
        tensor:    m = tanh(xᵀ V x + W x)

    e has five dimensions for each source in use. V holds `size` square slices, stored scaled up as the RNTN's are.
    The paper was not at hand, only its slides; that a phrase which is not known keeps i is a choice made here.
    """

    Config = MergedConfig
    cell: MergedCell
    known: PhraseLexicon

    def __init__(self, config: MergedConfig, width: int) -> None:
        known = PhraseLexicon(config.model_copy(update={"shortest": max(config.shortest, 2)}))
        super().__init__(MergedCell(width, config, GRADES * max(len(known.sources), 1)), config.dropout)
        self.known = known

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        trees, found = sentences.trees, self.known.find(sentences, self.training)
        grades = of_nodes(found, sentences)
        (starts, stops), whole = trees.spans, (grades >= 0).any(axis=1)
        used = np.full_like(found, -1)
        used[starts[whole], (stops - starts)[whole] - 1] = grades[whole]

        # Below are the words, the known phrases and any phrase inside one. The tops of those are the leaves above.
        below = whole | (trees.left < 0)
        below[trees.left[whole]] = below[trees.right[whole]] = True
        above, parents = np.ones_like(below), below & (trees.left >= 0)
        above[trees.left[parents]] = above[trees.right[parents]] = False
        known = one_hot(grades[below][:, [SOURCES.index(source) for source in self.known.sources] or [0]])
        leaves, lower = self.leaves(words, sentences), trees.only(below, trees.left < 0)
        low = engine.run(self.cell, leaves, sentences.tokens, lower, to_device(known, words))
        tops = select_rows(low, np.flatnonzero(above[below]))
        high = engine.run(_UpperCell(self.cell), tops, np.arange(len(tops)), trees.only(above, below))
        rows = np.where(below, below.cumsum(), len(low) + above.cumsum()) - 1
        return replace(Encoded.of_nodes(select_rows(torch.cat([low, high]), rows), trees), known=used)
