"""The words that a decoder can write, and the softmax over them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from semcomp.embeddings.table import commonest_first, folded
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices, offsets_of, ranges

END, UNKNOWN = 0, 1
"""`END` is also what a decoder reads before the first word."""


class TargetIds(NamedTuple):
    """Sentences back to back. At each place a decoder `reads` the word before the one that it `writes`."""

    reads: Indices
    writes: Indices
    lengths: Indices


class Vocabulary:
    """Lower-case words, the commonest first, after `END` and `UNKNOWN`."""

    def __init__(self, words: Sequence[str]) -> None:
        # No token holds a space, so these two names are no word's.
        self.words = ["<the end>", "<unknown word>", *words]
        self.rows = {word: row for row, word in enumerate(self.words)}

    @classmethod
    def of(cls, counts: Mapping[str, int], most: int) -> Self:
        return cls(commonest_first(folded(counts))[:most])

    def __len__(self) -> int:
        return len(self.words)

    def ids(self, sentences: Sentences) -> Indices:
        return np.array([self.rows.get(word.lower(), UNKNOWN) for word in sentences.words], np.int64)[sentences.tokens]

    def targets(self, sentences: Sentences, longest: int) -> TargetIds:
        """The first `longest` of each sentence's words and its `END`. An empty sentence has nothing to write."""
        ended = np.insert(self.ids(sentences), sentences.offsets[1:], END)
        starts = offsets_of(sentences.lengths + 1)[:-1]
        lengths = np.minimum(sentences.lengths + (sentences.lengths > 0), longest)
        places = ranges(starts, starts + lengths)
        return TargetIds(np.roll(ended, 1)[places], ended[places], lengths)


class Softmax(nn.Module):
    """The adaptive softmax of Grave et al. (2017). It sums to one, and most steps meet only the commonest words."""

    def __init__(self, size: int, words: int) -> None:
        super().__init__()
        cutoffs = [1000, 4000] if words > 6000 else [min(1000, words // 2)]
        self.adaptive = nn.AdaptiveLogSoftmaxWithLoss(size, words, cutoffs, div_value=2, head_bias=True)

    def losses(self, features: Tensor, ids: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return -self.adaptive(features.float(), ids).output

    def forward(self, features: Tensor) -> Tensor:
        """[n, words] log probabilities"""
        return self.adaptive.log_prob(features)
