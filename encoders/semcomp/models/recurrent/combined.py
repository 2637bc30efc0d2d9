"""A chain in one direction, beside one in both."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from semcomp.models.encoder import Encoded, Encoder
from semcomp.models.recurrent.encoder import ChainConfig
from semcomp.models.recurrent.gru import GRU, BiGRU
from semcomp.models.recurrent.lstm import LSTM, BiLSTM
from semcomp.sentences import Sentences


class CombinedConfig(ChainConfig):
    size: int = Field(150, ge=2, multiple_of=2, description="Of each of the two vectors.")
    cell: Literal["gru", "lstm"] = Field("gru", description="The recurrent cell.")


class Combined(Encoder):
    """Kiros et al.'s (2015) combine-skip: v = [GRU(x); BiGRU(x)], where each direction of the second has size / 2.

    The paper trains the two apart. Here they learn together, under the same decoders.
    """

    Config = CombinedConfig
    gives_states = True

    def __init__(self, config: CombinedConfig, width: int) -> None:
        super().__init__()
        one, both = (GRU, BiGRU) if config.cell == "gru" else (LSTM, BiLSTM)
        self.one, self.both = one(config, width), both(config.model_copy(update={"size": config.size // 2}), width)
        self.size = 2 * config.size

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        one, both = self.one(words, sentences), self.both(words, sentences)
        return Encoded(torch.cat([one.vectors, both.vectors], 1), tokens=torch.cat([one.tokens, both.tokens], 1))
