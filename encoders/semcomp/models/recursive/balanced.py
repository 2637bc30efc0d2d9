"""A Tree-LSTM that needs no syntax."""

from dataclasses import replace

from pydantic import Field
from torch import Tensor

from semcomp.engine.tree_lstm import TreeLSTMCell
from semcomp.models.encoder import Encoded
from semcomp.models.recursive.encoder import RecursiveEncoder
from semcomp.models.recursive.s_lstm import SLSTMCell
from semcomp.models.recursive.tree_lstm import TreeLSTMConfig
from semcomp.sentences import Sentences
from semcomp.structure.trees import Forest


class BalancedConfig(TreeLSTMConfig):
    peepholes: bool = Field(False, description="Use the S-LSTM's cell.")


class BalancedTreeLSTM(RecursiveEncoder):
    """A Tree-LSTM over the tree that halves every span (as in Munkhdalai and Yu 2016), whatever the corpus's trees.

    `TreeLSTMCell` and `SLSTM` have the equations and shapes. A labelled phrase is read as a sentence of its own.
    """

    Config = BalancedConfig
    needs_trees, builds_trees = False, True

    def __init__(self, config: BalancedConfig, width: int) -> None:
        super().__init__((SLSTMCell if config.peepholes else TreeLSTMCell)(width, config.size), config.dropout)

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        return super().forward(words, replace(sentences, forest=Forest.balanced(sentences.lengths)))
