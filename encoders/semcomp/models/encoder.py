"""What every encoder offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor, nn

from semcomp.config import Component
from semcomp.engine.transfer import beside
from semcomp.sentences import Sentences

__all__ = ["Encoded", "Encoder", "beside"]


@dataclass(frozen=True)
class Encoded:
    """An encoder's output for a batch.

    vectors: [sentences, size]
    nodes:   [nodes, size] in the order of the batch's forest, from an encoder that `needs_trees`
    tokens:  [tokens, size] back to back, from an encoder that has a state at each word
    """

    vectors: Tensor
    nodes: Tensor | None = None
    tokens: Tensor | None = None


class Encoder(nn.Module, Component, ABC):
    """Composes word vectors. It is built as `Encoder(config, width)`, with the width of those vectors.

    `needs_trees` asks for parsed sentences and promises a vector at every node. `gives_vectors` is false for an
    encoder whose output means something to its own task alone; such a model refuses to embed.
    """

    needs_trees: ClassVar[bool] = False
    gives_vectors: ClassVar[bool] = True
    size: int

    @abstractmethod
    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        """`words` has a row for each of `sentences.words`."""
