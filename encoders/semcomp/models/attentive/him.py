"""ESIM's design over syntactic trees, and the hybrid of the two."""

import numpy as np
import torch
from torch import Tensor, nn

from semcomp import engine
from semcomp.engine.transfer import select_rows
from semcomp.engine.tree_lstm import TreeLSTMCell
from semcomp.models.attentive.attention import Sides, align, words_first
from semcomp.models.attentive.encoder import PairConfig, PairEncoder
from semcomp.models.attentive.esim import ESIM, ESIMConfig, local_inference, mean_and_max
from semcomp.models.encoder import Encoded
from semcomp.models.pooling import last
from semcomp.sentences import Sentences


class TreeESIM(PairEncoder):
    """Chen et al. (2017): `ESIM` with a Tree-LSTM for each BiLSTM, and attention over all the nodes of both trees.

        ā = TreeLSTM(a)        m_i = ReLU(F [ā_i; ã_i; ā_i − ã_i; ā_i ∗ ã_i] + f)
        v = TreeLSTM'(m), where an inner node adds G m_i to its gates        u = [mean of v; max of v; the root's v]

    F is [size, 4 size], G is [5 size, size] and u is [3 size]. In the first tree, the bias stands for the paper's one
    input vector of all inner nodes. The alignment that it shows is of the words alone.
    """

    needs_trees = True

    def __init__(self, config: PairConfig, width: int) -> None:
        super().__init__(config, 3 * config.size)
        self.encode, self.infer = TreeLSTMCell(width, config.size), nn.Linear(4 * config.size, config.size)
        self.compose = TreeLSTMCell(config.size, config.size)
        self.from_node = nn.Linear(config.size, 5 * config.size, bias=False)

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        forest, lengths = sentences.trees, 2 * sentences.lengths - 1
        order, leaves = words_first(forest), np.flatnonzero(forest.left < 0)
        nodes = select_rows(engine.run(self.encode, self.dropout(words), sentences.tokens, forest), order)
        aligned, scores = align(Sides(lengths, words), nodes, nodes)
        inferred = self.dropout(self.infer(local_inference(nodes, aligned)).relu())
        inferred = select_rows(inferred, np.argsort(order))
        at_leaves = select_rows(inferred, leaves)
        composed = engine.run(self.compose, at_leaves, np.arange(len(leaves)), forest, self.from_node(inferred)).float()
        return Encoded(torch.cat([*mean_and_max(composed, lengths), last(composed, lengths)], dim=1), scores=scores)


class HIM(PairEncoder):
    """The hybrid inference model of Chen et al. (2017): the vectors of `ESIM`, [4 size], beside `TreeESIM`'s, [3 size].

    The task `ensemble`, with the members [4, 3], gives each its own classifier and averages their probabilities. The
    two share the word vectors and nothing else, and stop at the same step. The alignment that it shows is ESIM's.
    """

    needs_trees = True

    def __init__(self, config: PairConfig, width: int) -> None:
        super().__init__(config, 7 * config.size)
        self.chain, self.tree = ESIM(ESIMConfig(**config.model_dump()), width), TreeESIM(config, width)

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        chain, tree = self.chain(words, sentences), self.tree(words, sentences)
        return Encoded(torch.cat([chain.vectors, tree.vectors], dim=1), scores=chain.scores)
