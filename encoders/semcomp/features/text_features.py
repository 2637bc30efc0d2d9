"""A text's n-gram columns: those of words, and after them those of characters."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from semcomp.features.ngrams import Keys, touching
from semcomp.features.tfidf import KINDS, TfIdf, character_ngrams
from semcomp.sentences import Sentences
from semcomp.text.rare_words import is_digit_group


def of_numbers(sentences: Sentences) -> Keys:
    """The n-grams of both kinds that have a part of a long number."""
    marked = list(map(is_digit_group, sentences.words))
    if not (numbers := list(compress(sentences.words, marked))):
        return np.zeros(0, np.int64)
    return np.concatenate([touching(sentences, marked, 2), character_ngrams(Sentences.of([numbers])).keys])


class NGramFeatures(NamedTuple):
    kinds: dict[str, TfIdf]

    @classmethod
    def fit(cls, batches: Sequence[Sentences], most: int) -> "NGramFeatures":
        sensitive = np.concatenate(list(map(of_numbers, batches)))
        return cls({kind: TfIdf.fit(map(count, batches), most, sensitive) for kind, count in KINDS.items()})

    def __call__(self, *batches: Sentences) -> csr_array:
        rows = [hstack([tf_idf(KINDS[kind](batch)) for kind, tf_idf in self.kinds.items()], "csr") for batch in batches]
        return vstack(rows, "csr") if len(rows) > 1 else rows[0]

    @property
    def width(self) -> int:
        return sum(len(tf_idf.keys) for tf_idf in self.kinds.values())
