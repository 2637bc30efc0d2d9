"""A bag of words and of runs of words."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field
from torch import Tensor

from semcomp.config import Config
from semcomp.features.ngrams import chained, runs
from semcomp.models.encoder import Encoded, Encoder, Features
from semcomp.sentences import Sentences


class NGramsConfig(Config):
    order: int = Field(1, ge=1, le=5, description="The longest run of words that is a feature.")
    lowercase: bool = Field(True, description="Read words in lower case.")
    binary: bool = Field(False, description="Count a feature once in a text, however often it comes.")


def ngrams(sentences: Sentences, order: int, lowercase: bool = True) -> Iterator[Features]:
    owners = sentences.owners
    return (Features(keys, owners[starts]) for keys, starts in runs(sentences, order, lowercase))


class NGrams(Encoder):
    """The features of the baselines of Socher et al. (2013): x_f is how often the n-gram f comes in the text.

    An n-gram goes by its hash, so there is no vocabulary and no weight here.
    """

    Config = NGramsConfig
    gives_vectors, gives_features = False, True
    size = 0

    def __init__(self, config: NGramsConfig, width: int) -> None:
        super().__init__()
        self.config = config

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        pairs = np.concatenate(list(ngrams(sentences, self.config.order, self.config.lowercase)), axis=1)
        if self.config.binary:
            pairs = pairs[:, np.sort(np.unique(chained(pairs[0], pairs[1]), return_index=True)[1])]
        return Encoded(words.new_empty(len(sentences), 0), features=Features(*pairs))
