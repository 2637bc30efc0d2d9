"""No encoder, for a plain language model."""

from torch import Tensor

from semcomp.config import Config
from semcomp.models.encoder import Encoded, Encoder
from semcomp.sentences import Sentences


class NoEncoder(Encoder):
    gives_vectors = False
    size = 0

    def __init__(self, config: Config, width: int) -> None:
        super().__init__()

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        return Encoded(words.new_zeros(len(sentences), 0))
