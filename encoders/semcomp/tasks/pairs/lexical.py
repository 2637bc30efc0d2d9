"""Inference from handcrafted features of a pair."""

from collections.abc import Sequence

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from semcomp.config import Config
from semcomp.engine.transfer import to_device
from semcomp.features.ngrams import chained
from semcomp.models.bag.ngrams import ngrams
from semcomp.models.encoder import Encoded, Features
from semcomp.sentences import Sentences
from semcomp.structure.trees import offsets_of, ranges
from semcomp.tasks.pairs.pair_task import PairLabelling

CROSSED = 64
"""The most words of one sentence that are paired with the other's, which bounds a pair's features."""


class LexicalConfig(Config):
    bits: int = Field(20, ge=4, le=26, description="Features are hashed into 2^bits rows.")


def _sides(features: Features, pairs: int) -> tuple[Features, Features]:
    """Those of the first sentences and of the second, each owned by its pair."""
    keys, owners = features
    first = owners < pairs
    return Features(keys[first], owners[first]), Features(keys[~first], owners[~first] - pairs)


def _shared(first: Features, second: Features, pairs: int) -> np.ndarray:
    """[pairs] how many of the second's features the first has, counting each no more often than that has it."""
    theirs, their_counts = np.unique(chained(*first), return_counts=True)
    keys, places, counts = np.unique(chained(*second), return_index=True, return_counts=True)
    _, i, j = np.intersect1d(theirs, keys, assume_unique=True, return_indices=True)
    return np.bincount(second.owners[places[j]], np.minimum(their_counts[i], counts[j]), pairs)


def _unshared(features: Features, other: Features) -> Features:
    keys, owners = (array[~np.isin(chained(*features), chained(*other))] for array in features)
    kept = np.arange(len(owners)) - owners.searchsorted(owners) < CROSSED
    return Features(keys[kept], owners[kept])


def _crossed(first: Features, second: Features, pairs: int) -> Features:
    offsets = offsets_of(np.bincount(first.owners, minlength=pairs))
    starts, stops = offsets[second.owners], offsets[second.owners + 1]
    keys, owners = (np.repeat(array, stops - starts) for array in second)
    return Features(chained(first.keys[ranges(starts, stops)] ^ 1, keys), owners)


class Lexical(PairLabelling):
    """Logistic regression on the features of Bowman et al. (2015), without those that need a tagger.

        dense:   the hypothesis's BLEU against the premise, up to 1, 2, 3 and 4 words, with 1 added to all counts;
                 the difference of their lengths; the words that they share, as a count and as a share of the hypothesis
        sparse:  the encoder's n-grams of the hypothesis; each of its words that the premise lacks; and each such word
                 with each of the premise's that the hypothesis lacks, where the paper pairs words of the same tag

    Counts of words are in tens. The sparse features' weights learn at `train.word_learning_rate`.
    """

    Config = LexicalConfig
    takes_features = True

    def __init__(self, config: LexicalConfig, size: int, labels: Sequence[str]) -> None:
        super().__init__(labels)
        self.dense = nn.Linear(7, len(labels))
        self.sparse = nn.Embedding.from_pretrained(torch.zeros(1 << config.bits, len(labels)), False, sparse=True)

    def logits(self, encoded: Encoded, sentences: Sentences) -> Tensor:
        assert encoded.features
        pairs, (first, second) = len(sentences) // 2, np.split(sentences.lengths, 2)
        grams = [_sides(order, pairs) for order in ngrams(sentences, 4)]
        shared, orders = np.array([_shared(*sides, pairs) for sides in grams]), np.arange(4)[:, None]
        precisions = np.log((shared + 1) / ((second - orders).clip(0) + 1))
        bleu = np.exp(precisions.cumsum(axis=0) / (orders + 1) + np.minimum(1 - first / second, 0))
        dense = np.column_stack([*bleu, (second - first) / 10, shared[0] / 10, shared[0] / second])

        lost, new = _unshared(*grams[0]), _unshared(*grams[0][::-1])
        found = _sides(encoded.features, pairs)[1], Features(~new.keys, new.owners), _crossed(lost, new, pairs)
        keys, owners = np.concatenate(found, axis=1)
        weight = self.dense.weight
        terms = self.sparse(to_device(keys % self.sparse.num_embeddings, weight))
        logits = self.dense(to_device(dense.astype(np.float32), weight)).float()
        return logits.index_add(0, to_device(owners, weight), terms)
