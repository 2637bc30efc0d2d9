"""A bag of words and of runs of words."""

import hashlib
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor

from semcomp.config import Config
from semcomp.models.encoder import Encoded, Encoder, Features
from semcomp.sentences import Sentences


class NGramsConfig(Config):
    order: int = Field(1, ge=1, le=5, description="The longest run of words that is a feature.")
    lowercase: bool = True
    binary: bool = Field(False, description="Count a feature once in a text, however often it comes.")


def hashed(words: Iterable[str]) -> NDArray[np.int64]:
    digests = (hashlib.blake2b(word.encode(errors="replace"), digest_size=8).digest() for word in words)
    return np.frombuffer(b"".join(digests), "<i8")


def chained(first: NDArray[np.int64], second: NDArray[np.int64]) -> NDArray[np.int64]:
    """The hash of two things in that order. Stored weights are found by it, so it must never change."""
    mixed = first * 0x2545F4914F6CDD1D
    return (mixed ^ mixed >> 32) + second


def ngrams(sentences: Sentences, order: int, lowercase: bool = True) -> Iterator[Features]:
    """The single words, then the runs of two, and so on; each in the order of the text."""
    tokens = hashed(map(str.lower, sentences.words) if lowercase else sentences.words)[sentences.tokens]
    grams, owners = tokens, sentences.owners
    yield Features(grams, owners)
    for before in range(1, order):
        grams, whole = chained(grams[:-1], tokens[before:]), owners[:-before] == owners[before:]
        yield Features(grams[whole], owners[before:][whole])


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
