"""What a matcher asks of its network, and the compiled form of that."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcomp.inference.constants import MAPS
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices
from semcomp.text.word_classes import FLAGS

if TYPE_CHECKING:
    from semcomp.inference.compiled.words import CompiledPieces
    from semcomp.inference.matching.head import CompiledMatchHead
    from semcomp.inference.matching.word_match import CompiledWordMatch

CUES = 2 * MAPS + 7 + 2 * FLAGS
"""In `WordMatch`, the features of a word beside those that are made of z."""

Head = Literal["same", "relevance"]


class Judgements(NamedTuple):
    """logits:      [pairs]
    alignments:  if details were asked for, each pair's [second, first], flat and one after another
    differences: likewise, the logit of each token's differing: of all the first texts, and then all the second
    """

    logits: NDArray[np.float32]
    alignments: NDArray[np.float32]
    differences: NDArray[np.float32]


Judge = Callable[[Sentences, Indices, Head, bool], Judgements]
"""Takes distinct texts; the pairs, as [2, pairs] indices of those; a head; and whether details are wanted."""


@dataclass(frozen=True)
class CompiledJudge:
    """Each part is built from a mapping of arrays."""

    words: "CompiledPieces"
    encoder: "CompiledWordMatch"
    heads: Mapping[Head, "CompiledMatchHead"]

    def __call__(self, sentences: Sentences, pairs: Indices, head: Head, detailed: bool) -> Judgements:
        words = self.words.of_words(sentences.words)
        compared = self.encoder(words, sentences, pairs, self.heads[head].sides, detailed)
        logits, differences = self.heads[head](compared)
        return Judgements(logits, compared.alignments, differences)
