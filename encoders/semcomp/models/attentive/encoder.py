"""What encoders share that read a pair together."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from semcomp.config import Config
from semcomp.engine.transfer import select_rows
from semcomp.models.dropout import Dropout
from semcomp.models.encoder import Encoded, Encoder
from semcomp.models.pooling import last, pool
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices


class PairConfig(Config):
    size: int = Field(300, ge=1, description="The dimensions of a hidden state.")
    dropout: float = Field(0.0, ge=0, lt=1, description="On the word vectors, and between the stages.")


class MatchingConfig(PairConfig):
    """Additions to the paper's model, which help it learn to align and compare from few pairs. All are optional."""

    enhanced: bool = Field(False, description="Compare a word with what it attends to by difference and product too.")
    pooling: Literal["last", "mean", "max"] = Field("last", description="How the states become one vector.")


class WordByWordConfig(MatchingConfig):
    prior: float = Field(0.0, ge=0, description="The weight of two words' cosine in their attention score.")


def pooled(states: Tensor, lengths: Indices, how: Literal["last", "mean", "max"]) -> Tensor:
    return last(states, lengths) if how == "last" else pool(states.float(), lengths, how)


class PairEncoder(Encoder):
    """Each sentence's vector depends on its partner, so it is of use to the task alone."""

    Config = PairConfig
    reads_pairs, gives_vectors = True, False

    def __init__(self, config: PairConfig, size: int) -> None:
        super().__init__()
        self.size, self.dropout = size, Dropout(config.dropout)

    @staticmethod
    def tokens(rows: Tensor, sentences: Sentences) -> Tensor:
        """From a row for each distinct word to one for each token."""
        return select_rows(rows, sentences.tokens)

    @staticmethod
    def one_way(verdicts: Tensor, scores: Tensor) -> Encoded:
        """For a model that ends with one vector a pair: it is the hypothesis's, and the premise's is zeros."""
        return Encoded(torch.cat([torch.zeros_like(verdicts), verdicts]), scores=scores)
