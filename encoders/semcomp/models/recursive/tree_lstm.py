"""The binary Tree-LSTM."""

from pydantic import Field

from semcomp.config import Config
from semcomp.engine.tree_lstm import TreeLSTMCell
from semcomp.models.recursive.encoder import RecursiveEncoder


class TreeLSTMConfig(Config):
    size: int = Field(150, ge=1, description="The dimensions of a node's vector.")
    dropout: float = Field(0.0, ge=0, lt=1, description="On the word vectors.")


class TreeLSTM(RecursiveEncoder):
    """The constituency Tree-LSTM of Tai, Socher and Manning (2015). `TreeLSTMCell` has its equations and shapes."""

    Config = TreeLSTMConfig

    def __init__(self, config: TreeLSTMConfig, width: int) -> None:
        super().__init__(TreeLSTMCell(width, config.size), config.dropout)
