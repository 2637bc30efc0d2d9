"""Inference by choosing among operators, over binary trees."""

import torch
from pydantic import Field
from torch import Tensor, nn

from semcomp import engine
from semcomp.engine.transfer import select_rows
from semcomp.engine.tree_lstm import TreeLSTMCell
from semcomp.models.attentive.attention import Sides, align, words_first
from semcomp.models.attentive.encoder import PairConfig, PairEncoder
from semcomp.models.encoder import Encoded
from semcomp.models.pooling import last
from semcomp.models.recurrent.packing import run_rows
from semcomp.sentences import Sentences
from semcomp.structure.trees import Forest


class BTreeConfig(PairConfig):
    operators: int = Field(4, ge=1, le=64, description="How many comparisons the gate picks among.")
    operator_size: int = Field(100, ge=1, description="The width of each one's hidden layer.")


class BTreeLSTM(PairEncoder):
    """Paria et al. (2016). Each phrase of the hypothesis finds its match, and a gate picks how to compare the two.

        ā, b̄ = the nodes of a Tree-LSTM over balanced trees        x_i = [b̄_i; Σ_j softmax_j(b̄_i · ā_j) ā_j]
        o_i = Σ_k softmax_k(G x_i + g) F_k(x_i)        v = the last state of LSTM(o)

    Each F_k is two layers of `operator_size` with ReLUs. The paper's own equations were not at hand. Chosen here: the
    number and form of the operators; and the LSTM takes the words first, and then the other nodes.
    """

    Config = BTreeConfig

    def __init__(self, config: BTreeConfig, width: int) -> None:
        super().__init__(config, size := config.size)
        inner = config.operator_size
        self.cell, self.choose = TreeLSTMCell(width, size), nn.Linear(2 * size, config.operators)
        self.operators = nn.ModuleList(
            nn.Sequential(nn.Linear(2 * size, inner), nn.ReLU(), nn.Linear(inner, inner), nn.ReLU())
            for _ in range(config.operators)
        )
        self.gather = nn.LSTM(inner, size)

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        forest, sides = Forest.balanced(sentences.lengths), Sides(2 * sentences.lengths - 1, words)
        nodes = engine.run(self.cell, self.dropout(words), sentences.tokens, forest)
        nodes, lengths = select_rows(nodes, words_first(forest)), sides.hypothesis.lengths
        aligned, scores = align(sides, nodes, nodes)
        x = sides.split(torch.cat([nodes, aligned], dim=1))[1]
        results = torch.stack([operator(x) for operator in self.operators], dim=1)
        chosen = self.dropout((self.choose(x).softmax(dim=1)[:, :, None] * results).sum(dim=1))
        return self.one_way(last(run_rows(self.gather, chosen, lengths)[0], lengths), scores)
