"""The encoder that any cell makes."""

from torch import Tensor

from semcomp import engine
from semcomp.models.dropout import Dropout
from semcomp.models.encoder import Encoded, Encoder
from semcomp.sentences import Sentences


class RecursiveEncoder(Encoder):
    """Runs a cell up each sentence's tree; the sentence's vector is its root's.

    Each distinct word's leaf is computed once, so all its uses in a batch share one dropout mask.
    """

    needs_trees = True

    def __init__(self, cell: engine.Cell, dropout: float = 0.0) -> None:
        super().__init__()
        self.cell = cell
        self.size = cell.size
        self.dropout = Dropout(dropout)

    def leaves(self, words: Tensor, sentences: Sentences) -> Tensor:
        """What the cell's `leaf` gets for each distinct word."""
        return self.dropout(words)

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        nodes = engine.run(self.cell, self.leaves(words, sentences), sentences.tokens, sentences.trees)
        return Encoded.of_nodes(nodes, sentences.trees)
