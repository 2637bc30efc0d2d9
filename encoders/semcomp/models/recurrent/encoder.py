"""The encoder that any recurrent layer makes."""

from abc import abstractmethod
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from semcomp.config import Config
from semcomp.engine.transfer import to_device
from semcomp.models.dropout import Dropout
from semcomp.models.encoder import Encoded, Encoder
from semcomp.models.pooling import How, Pooling
from semcomp.models.recurrent.packing import run_chain
from semcomp.sentences import Sentences


class ChainConfig(Config):
    size: int = Field(150, ge=1, description="Of each direction.")
    pooling: Literal["last", How] = Field("max", description="How the states become one vector.")
    dropout: float = Field(0.0, ge=0, lt=1, description="On the word vectors.")


class ChainEncoder(Encoder):
    """A token's state is each direction's output there. They are pooled, or `last` takes each direction's last."""

    Config = ChainConfig
    gives_states = True

    def __init__(self, config: ChainConfig, directions: int = 1) -> None:
        super().__init__()
        self.directions, self.size = directions, directions * config.size
        self.dropout = Dropout(config.dropout)
        self.pooling = None if config.pooling == "last" else Pooling(config.pooling, self.size)

    @property
    @abstractmethod
    def layer(self) -> nn.Module:
        """Takes a `PackedSequence` and gives one first, as PyTorch's recurrent layers do."""

    def states(self, words: Tensor, sentences: Sentences) -> Tensor:
        """[tokens, size]"""
        return run_chain(self.layer, words, sentences)

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        states = self.states(self.dropout(words), sentences)
        if self.pooling:
            return Encoded(self.pooling(states, sentences.lengths), tokens=states)
        offsets = to_device(sentences.offsets, states)
        ends = zip(states.chunk(self.directions, dim=1), (offsets[1:] - 1, offsets[:-1]), strict=False)
        return Encoded(torch.cat([direction[end] for direction, end in ends], dim=1), tokens=states)
