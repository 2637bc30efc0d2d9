"""The mean of word vectors."""

from collections.abc import Callable

from pydantic import Field
from torch import Tensor

from semcomp.config import Config
from semcomp.engine.transfer import select_rows
from semcomp.models.dropout import Dropout
from semcomp.models.encoder import Encoded, Encoder
from semcomp.models.pooling import pool
from semcomp.sentences import Sentences


class AverageConfig(Config):
    dropout: float = Field(0.0, ge=0, lt=1, description="On the word vectors.")


class Average(Encoder):
    """The baseline of Socher et al. (2013), blind to order: v = (x_1 + … + x_n) / n, as wide as the words."""

    Config = AverageConfig
    gives_states = True

    def __init__(self, config: AverageConfig, width: int) -> None:
        super().__init__()
        self.size = width
        self.dropout = Dropout(config.dropout)

    def compiled(self) -> Callable:
        from semcomp.inference.compiled.average import compiled_average

        return compiled_average

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        tokens = select_rows(self.dropout(words), sentences.tokens)
        return Encoded(pool(tokens, sentences.lengths, "mean"), tokens=tokens)
