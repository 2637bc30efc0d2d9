"""The token embedding, which turns words into an encoder's input."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from semcomp.component import Context, ModelComponent
from semcomp.sentences import Sentences
from semcomp.serialization.card import DATA, Description, literal
from semcomp.structure.trees import Indices
from semcomp.text.rare_words import RareWords


class TokenEmbedding(ModelComponent, ABC):
    """Gives each distinct word of a batch a vector of `size` dimensions. Any encoder runs over any `TokenEmbedding`."""

    size: int
    takes_vectors: ClassVar[bool] = True
    """Whether `fit` has any use for pretrained vectors."""
    contextual: ClassVar[bool] = False
    """Whether a token's vector depends on its sentence. Such a one has `states` and `from_states`."""
    hashes_words: ClassVar[bool] = False
    """Whether it has `hash_words` and `drop_hashed`. Any other is never given a user's rare words to `fit`."""
    salts: Sequence[str] = ()
    """Of the hashes that it finds words by."""
    hashes_unknown: bool = False
    """Whether a word that it cannot read gets a vector from a hash. `follow_normalizer` sets it."""

    @classmethod
    def from_context(cls, config: Any, context: Context) -> Self:
        """It is built before the model, which needs its size. `fit` gets each declared resource after `vectors`."""
        declared = [context.resources[name] for name in cls.resources(config)]
        counts = context.train.token_counts() if cls.hashes_words else context.token_counts
        return cls.fit(config, counts, context.vectors, *declared)

    def describe(self, about: Mapping[str, Any]) -> Description:
        if not (about.get("data") and self.size):
            return {}
        start = literal(about["vectors"]) if about.get("vectors") else "random numbers"
        if about.get("start_from"):
            start = f"those of the model with the digest {literal(about['start_from'])}"
        mapped = [
            f"{one['words']:,} more words were mapped from {literal(one['vectors'])}."
            for one in about.get("expanded", ())
        ]
        return {DATA: " ".join([f"The word vectors started from {start}.", *mapped])}

    @classmethod
    @abstractmethod
    def fit(cls, config: Any, counts: Mapping[str, int], vectors: Path | None) -> Self:
        """Start from the counts of the training tokens and, if there is one, a file of pretrained vectors."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what `load` needs. The weights are saved with the rest of the model's."""

    @classmethod
    @abstractmethod
    def load(cls, config: Any, folder: Path) -> Self: ...

    @abstractmethod
    def forward(self, words: Sequence[str]) -> Tensor:
        """[len(words), size]"""

    def states(self, sentences: Sentences) -> np.ndarray:
        """[tokens, any width] each token's contextual state: the slow part, which training caches."""
        raise TypeError(f"{type(self).__name__} is not contextual.")

    def from_states(self, states: np.ndarray) -> Tensor:
        """[tokens, size]"""
        raise TypeError(f"{type(self).__name__} is not contextual.")

    def compiled(self) -> Any:
        """Its form for `encode` without PyTorch, if it has one; see `Encoder.compiled`."""
        raise TypeError(f"{type(self).__name__} has no compiled form.")

    def follow_normalizer(self, version: int) -> None:
        """Called with the version of its model's normaliser, which is 0 for none."""

    def packed(self) -> dict[str, Tensor]:
        """Its weights as a model folder holds them."""
        return self.state_dict()

    def unpacked(self, stored: dict[str, Tensor]) -> dict[str, Tensor]:
        """The inverse of `packed`."""
        return stored

    @classmethod
    def converts(cls, other: "TokenEmbedding") -> bool:
        """Whether it can warm-start from `other`, which differs in kind and size. That model's encoder is not used."""
        return False

    def adopt(self, other: Self) -> None:
        """Warm-start from `other`, which is of the same kind and size."""
        self.load_state_dict(other.state_dict())

    def hash_words(self, rare: RareWords) -> None:
        """From now on, find by their hashes those of the `rare` words that it took from the corpus."""

    def drop_hashed(self) -> int:
        """Forget the words that it finds by their hashes, and say how many they were."""
        return 0

    def knows(self, words: Sequence[str]) -> list[bool]:
        return list(map(bool, self.ranks(words).tolist()))

    def ranks(self, words: Sequence[str]) -> Indices:
        """Each word's place in a vocabulary that has the commonest first, from 1; or 0."""
        return np.zeros(len(words), np.int64)


class NoEmbedding(TokenEmbedding):
    """For an encoder that reads the words' spelling alone."""

    size = 0
    takes_vectors = False

    @classmethod
    def fit(cls, config: Any, counts: Mapping[str, int], vectors: Path | None) -> Self:
        return cls()

    def save(self, folder: Path) -> None:
        pass

    @classmethod
    def load(cls, config: Any, folder: Path) -> Self:
        return cls()

    def forward(self, words: Sequence[str]) -> Tensor:
        return torch.empty(len(words), 0)
