"""The recursive autoencoder."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from semcomp import engine
from semcomp.config import Config
from semcomp.engine.transfer import select_rows, to_device
from semcomp.models.autoencoding.guard import error, unit
from semcomp.models.encoder import Encoded, Encoder
from semcomp.models.recursive.rvnn import near_the_mean
from semcomp.sentences import Sentences
from semcomp.structure.trees import Forest


class RecursiveAutoencoderConfig(Config):
    unfolding: bool = Field(True, description="A node rebuilds all the words under it, and not just its children.")


class AutoencoderCell(engine.Cell):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.size, self.join, self.part = size, near_the_mean(size), nn.Linear(size, 2 * size)

    def leaf(self, words: Tensor) -> Tensor:
        return unit(words)

    def compose(self, left: Tensor, right: Tensor) -> Tensor:
        return unit(self.join(torch.cat([left, right], dim=1)).to(left.dtype).tanh())

    def children_of(self, parents: Tensor) -> Tensor:
        """[2 n, size], each left child before its right one"""
        return self.part(parents).to(parents.dtype).tanh().view(-1, self.size)


class RecursiveAutoencoder(Encoder):
    """Socher et al. (2011), over given trees. A node is as wide as a word.

        leaf = unit(x)        p = unit(tanh(W [a; b] + bias))        [a'; b'] = tanh(D p + d)

    W is [size, 2 size] and D is [2 size, size]. A plain node's error is the mean of ½ ‖a' − a‖² and ½ ‖b' − b‖². An
    unfolding node goes on from unit(a') and unit(b') down to its leaves, and takes the mean of their errors. A
    sentence's error is the mean of its nodes'.
    """

    Config = RecursiveAutoencoderConfig
    needs_trees = reconstructs = True

    def __init__(self, config: RecursiveAutoencoderConfig, width: int) -> None:
        super().__init__()
        self.size, self.unfolding, self.cell = width, config.unfolding, AutoencoderCell(width)

    def reconstruction_weights(self) -> Iterable[Tensor]:
        return self.cell.part.parameters()

    def trees(self, words: Tensor, sentences: Sentences) -> Forest:
        return sentences.trees

    def _errors(self, nodes: Tensor, forest: Forest) -> Tensor:
        """All nodes unfold together, a level at a time. `tops` has the node that each row started from."""
        (starts, stops), sizes = forest.spans, np.diff(forest.offsets)
        owners = np.repeat(np.arange(len(forest)), sizes)
        shares = 1 / (np.maximum(sizes // 2, 1)[owners] * (stops - starts if self.unfolding else 2)).astype(np.float32)
        tops = at = np.flatnonzero(forest.left >= 0)
        rows, totals = select_rows(nodes, at), nodes[to_device(forest.roots, nodes), 0] * 0
        while len(at):
            rows, tops = self.cell.children_of(rows), tops.repeat(2)
            at = np.column_stack([forest.left[at], forest.right[at]]).ravel()
            deeper = (forest.left[at] >= 0) & self.unfolding
            done, going = np.flatnonzero(~deeper), np.flatnonzero(deeper)
            errors = error(select_rows(rows, done), nodes.detach()[to_device(at[done], nodes)])
            weighted = errors * to_device(shares[tops[done]], rows)
            totals = totals.index_add(0, to_device(owners[tops[done]], rows), weighted)
            rows, tops, at = unit(select_rows(rows, going)), tops[going], at[going]
        return totals

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        nodes = engine.run(self.cell, words, sentences.tokens, forest := self.trees(words, sentences))
        return replace(Encoded.of_nodes(nodes, forest), errors=partial(self._errors, nodes, forest))
