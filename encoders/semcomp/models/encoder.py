"""What every encoder offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from semcomp.component import Context, ModelComponent
from semcomp.embeddings.embedding import TokenEmbedding
from semcomp.engine.transfer import select_rows
from semcomp.inference.abilities import Ability
from semcomp.lexical.phrase_lexicon import RESOURCES, Grades, PhraseLexicon, PhraseLexiconConfig
from semcomp.sentences import Sentences
from semcomp.serialization.card import DATA, Description, literal
from semcomp.structure.trees import Forest, Indices

__all__ = ["Encoded", "Encoder", "Features"]


class Features(NamedTuple):
    """A 64-bit hash for each feature that a sentence has, and the index of that sentence."""

    keys: NDArray[np.int64]
    owners: Indices


@dataclass(frozen=True)
class Encoded:
    """An encoder's output for a batch.

    vectors:  [sentences, size]
    nodes:    [nodes, size] in the order of `forest`, from an encoder that needs or builds trees
    tokens:   [tokens, size] back to back, from one that `gives_states`
    forest:   the trees that it used; by default the batch's
    features: from one that `gives_features`
    scores:   [pairs, ≥ hypothesis, ≥ premise] from one that `reads_pairs`: each word's attention, before the softmax
    known:    [tokens, lengths, sources] the grades of the n-grams that it took from its phrase lexicon
    loss:     in training, the encoder's auxiliary loss, given the task's loss for each sentence; `Model.loss` adds it
    errors:   from one that `reconstructs`, gives each sentence's reconstruction error
    link_loss: from one in which each token attends to another: given those others' places in their sentences, or −1,
              the summed cross-entropy
    """

    vectors: Tensor
    nodes: Tensor | None = None
    tokens: Tensor | None = None
    forest: Forest | None = None
    features: Features | None = None
    scores: Tensor | None = None
    known: Grades | None = None
    loss: Callable[[Tensor], Tensor] | None = None
    errors: Callable[[], Tensor] | None = None
    link_loss: Callable[[Indices], Tensor] | None = None

    @classmethod
    def of_nodes(cls, nodes: Tensor, forest: Forest, loss: Callable[[Tensor], Tensor] | None = None) -> Encoded:
        """A sentence's vector is its root's."""
        return cls(select_rows(nodes, forest.roots), nodes, forest=forest, loss=loss)


class HasFiles(Protocol):
    """What keeps files of its own in a model folder."""

    def save(self, folder: Path) -> None: ...
    def restore(self, folder: Path) -> None: ...


class Encoder(ModelComponent, ABC):
    """Composes word vectors. It is built as `Encoder(config, width)`, with the width of those vectors.

    needs_trees:     it takes parsed sentences, and gives a vector at every node
    builds_trees:    it chooses its own trees, and gives a vector at every node of those
    trains_on_trees: in training alone, it is as one that needs trees
    needs_ranks:     it takes sentences that have their words' `ranks`
    reads_pairs:     it takes all the first sentences and then all the second, and reads each beside its partner
    reads_spelling:  it reads the sentences' characters, and takes no word vectors
    gives_vectors:   false if its output means something to its own task alone; such a model refuses to embed
    gives_states:    it has a state at each word
    gives_features:  it has sparse features in place of vectors, for a task that learns by counting
    reconstructs:    it is an autoencoder, which can rebuild its input
    parses:          it is a `ParsingEncoder`, for a task that parses
    known:           its phrase lexicon, which is filled in before training
    reads_documents: its model's tokenizer does, so the backbone gives it a long text in windows
    """

    needs_trees: ClassVar[bool] = False
    builds_trees: ClassVar[bool] = False
    trains_on_trees: ClassVar[bool] = False
    needs_ranks: ClassVar[bool] = False
    reads_pairs: ClassVar[bool] = False
    reads_spelling: ClassVar[bool] = False
    gives_vectors: ClassVar[bool] = True
    gives_states: ClassVar[bool] = False
    gives_features: ClassVar[bool] = False
    reconstructs: ClassVar[bool] = False
    parses: ClassVar[bool] = False
    known: PhraseLexicon | None = None
    reads_documents: bool = False
    size: int

    @classmethod
    def abilities(cls) -> set[Ability]:
        able: dict[Ability, bool] = {"vectors": cls.gives_vectors, "states": cls.gives_states}
        able["phrases"] = (cls.needs_trees or cls.builds_trees) and not cls.reads_pairs
        return {ability for ability in able if able[ability]}

    @property
    def follows_trees(self) -> bool:
        """Whether, in its present mode, its nodes are those of the batch's trees."""
        return self.needs_trees or (self.trains_on_trees and self.training)

    @classmethod
    def resources(cls, config: Any) -> Sequence[str]:
        if not isinstance(config, PhraseLexiconConfig):
            return []
        return [resource for source, resource in RESOURCES.items() if getattr(config, source)]

    def setup(self, context: Context) -> None:
        if self.known:
            self.known.fill(context.resources)

    def describe(self, about: Mapping[str, Any]) -> Description:
        return {DATA: " ".join(f"It knows phrases from {literal(one)}." for one in about.get("known", {}).values())}

    def parts_with_files(self) -> Sequence[HasFiles]:
        """Those of its parts that hold more than tensors."""
        return [self.known] if self.known else []

    def reconstruction_weights(self) -> Iterable[Tensor]:
        """The weights that learn from `Encoded.errors` alone. They do not change under a task that does not use it."""
        return ()

    @classmethod
    def builds_on(cls, other: Encoder) -> bool:
        """Whether it can warm-start from `other`, which is of another kind, by `adopt`."""
        return False

    def adopt(self, other: Encoder) -> None:
        """Warm-start from `other`, which is of the same kind and shape or is one that it `builds_on`."""
        self.load_state_dict(other.state_dict())

    def attach(self, words: TokenEmbedding) -> None:
        """Called once, with the words that it will run over. It may refuse them."""

    def compiled(self) -> Callable[[Any, Indices, Indices], NDArray[np.float32]]:
        """Its form for `encode` without PyTorch, made from a copy of its weights. A subclass must declare it again.

        That takes `semcomp.inference.compiled.words.Words`, and `tokens` and `offsets` as `Sentences` has them. It
        gives [sentences, size], and is called from several threads at once.
        """
        raise TypeError(f"{type(self).__name__} has no compiled form.")

    def arrays(self) -> dict[str, NDArray[np.float32]]:
        """A copy of its weights, by their names in `state_dict`."""
        return {name: weight.numpy().copy() for name, weight in self.state_dict().items()}

    @abstractmethod
    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        """`words` has a row for each of `sentences.words`."""
