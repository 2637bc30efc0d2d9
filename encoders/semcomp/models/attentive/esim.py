"""The enhanced sequential inference model."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from semcomp.models.attentive.attention import Sides, align, local_inference
from semcomp.models.attentive.encoder import PairConfig, PairEncoder
from semcomp.models.encoder import Encoded
from semcomp.models.pooling import pool
from semcomp.models.recurrent.packing import run_rows
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices

Reader = Literal["bilstm", "feedforward"]


class ESIMConfig(PairConfig):
    encoding: Reader = Field("bilstm", description="The layer before attention.")
    composition: Reader = Field("bilstm", description="The layer after attention.")
    enhanced: bool = Field(True, description="Whether local inference has the differences and products.")
    pooling: Literal["mean-max", "sum"] = Field("mean-max", description="How the states become one vector.")
    sides: Literal["both", "premise", "hypothesis"] = Field("both", description="Whose attention is kept.")


def _reader(kind: Reader, width: int, size: int) -> nn.Module:
    return nn.LSTM(width, size, bidirectional=True) if kind == "bilstm" else nn.Linear(width, 2 * size)


def _read(layer: nn.Module, rows: Tensor, lengths: Indices) -> Tensor:
    return (run_rows(layer, rows, lengths)[0] if isinstance(layer, nn.LSTM) else layer(rows).relu()).float()


class ESIM(PairEncoder):
    """Chen et al. (2017). The same weights serve both sentences; this is the premise's half.

        encoding:         ā = BiLSTM(a)        e_ij = ā_i · b̄_j        ã_i = Σ_j softmax_j(e_ij) b̄_j
        local inference:  m_i = ReLU(F [ā_i; ã_i; ā_i − ã_i; ā_i ∗ ã_i] + f)
        composition:      v = BiLSTM'(m)       u = [mean of v; max of v]

    Each direction has `size` dimensions, F is [size, 8 size] and u is [4 size]. The other settings are the paper's
    ablations: `feedforward` is one layer with a ReLU, and a side whose attention is not kept gets zeros for its vector.
    """

    Config = ESIMConfig

    def __init__(self, config: ESIMConfig, width: int) -> None:
        super().__init__(config, config.size * (2 if config.pooling == "sum" else 4))
        self.config, self.encode = config, _reader(config.encoding, width, config.size)
        self.infer = nn.Linear((8 if config.enhanced else 4) * config.size, config.size)
        self.compose = _reader(config.composition, config.size, config.size)

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        config, lengths = self.config, sentences.lengths
        states = _read(self.encode, self.tokens(self.dropout(words), sentences), lengths)
        aligned, scores = align(Sides(lengths, words), states, states)
        inferred = self.infer(local_inference(states, aligned, config.enhanced)).relu()
        composed = _read(self.compose, self.dropout(inferred), lengths)
        pools = [pool(composed, lengths, "sum")] if config.pooling == "sum" else mean_and_max(composed, lengths)
        u, v = torch.cat(pools, dim=1).chunk(2)
        return Encoded(torch.cat([u * (config.sides != "hypothesis"), v * (config.sides != "premise")]), scores=scores)


def mean_and_max(states: Tensor, lengths: Indices) -> list[Tensor]:
    return [pool(states, lengths, "mean"), pool(states, lengths, "max")]
