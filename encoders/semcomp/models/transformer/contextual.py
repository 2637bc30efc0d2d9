"""A frozen transformer's states as word vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pyarrow as pa
import torch
from pydantic import Field
from torch import Tensor

from semcomp.component import Context, DerivedColumn, Resources
from semcomp.config import Config
from semcomp.embeddings.embedding import TokenEmbedding
from semcomp.engine.transfer import to_device
from semcomp.errors import UserError
from semcomp.inference.embedder import EmbedderSource
from semcomp.models.transformer.token_states import TokenStates
from semcomp.sentences import SECOND, STATES, Sentences
from semcomp.serialization.card import SUMMARY, Description, literal

FOLDER = "contextual"
SAMPLE_ROWS = 2000
"""The states' means and deviations are taken from this many rows of the first training shard."""
DEVIATION = 0.25
"""Of each dimension. A vector is then about as long as one of GloVe's, for which the recipes' rates were chosen."""


class ContextualConfig(Config):
    layers: list[Annotated[int, Field(ge=0)]] | None = Field(
        None, min_length=1, description="Whose states are averaged, with 0 for the embeddings; by default the last."
    )


@dataclass
class StatesColumn(DerivedColumn):
    """For each of a row's sentences, the bytes of a float16 matrix with a row for each token."""

    name = STATES
    uses_gpu = True
    reference: EmbedderSource
    layers: list[int] | None

    @cached_property
    def transformer(self) -> TokenStates:
        return TokenStates.of(self.reference, self.layers)

    def identity(self) -> Any:
        return [self.reference.digest(), self.layers]

    def compute(self, rows: pa.Table) -> pa.Array:
        sides = [rows[name].to_pylist() for name in ("tokens", f"{SECOND}tokens") if name in rows.schema.names]
        texts = [tokens for row in zip(*sides, strict=True) for tokens in row]
        states = pa.array([matrix.tobytes() for matrix in self.transformer(texts, self.device)], pa.large_binary())
        return pa.ListArray.from_arrays(np.arange(0, len(texts) + 1, len(sides), dtype=np.int32), states)


class ContextualWords(TokenEmbedding):
    """Each token's vector is its state in its own sentence (Peters et al. 2018), standardised over the corpus.

    The transformer is the recipe's `teacher`. Training reads its states from a derived column, and inference computes
    them with a copy in the model's folder. It is no submodule, so it never learns.
    """

    Config = ContextualConfig
    takes_vectors, contextual = False, True
    training_resources = ("teacher",)
    mean: Tensor
    scale: Tensor

    def __init__(self, transformer: TokenStates) -> None:
        super().__init__()
        self.transformer, self.size = transformer, transformer.size
        self.register_buffer("mean", torch.zeros(self.size))
        self.register_buffer("scale", torch.ones(self.size))

    @classmethod
    def resources(cls, config: Any) -> Sequence[str]:
        return ["teacher"]

    @classmethod
    def derived_columns(cls, config: ContextualConfig, resources: Resources) -> Sequence[DerivedColumn]:
        return [StatesColumn(resources["teacher"], config.layers)] if resources["teacher"] else []

    @classmethod
    def fit(
        cls, config: Any, counts: Mapping[str, int], vectors: Path | None, teacher: EmbedderSource | None = None
    ) -> Self:
        if teacher is None:
            raise UserError("Contextual words come from a transformer; name one with --set teacher=NAME.")
        return cls(TokenStates.of(teacher, config.layers))

    def setup(self, context: Context) -> None:
        states = self.states(Sentences.from_rows(next(context.train.tables())[:SAMPLE_ROWS]))
        sample = torch.from_numpy(states.astype(np.float32))
        self.mean, self.scale = sample.mean(dim=0), DEVIATION / sample.std(dim=0, correction=0).clamp(1e-3)

    def save(self, folder: Path) -> None:
        self.transformer.save(folder / FOLDER)

    @classmethod
    def load(cls, config: ContextualConfig, folder: Path) -> Self:
        return cls(TokenStates.load(folder / FOLDER, config.layers))

    def adopt(self, other: Self) -> None:
        if not self.transformer.same_as(other.transformer):
            raise UserError("The model to start from has another transformer; give its teacher and words.layers.")
        super().adopt(other)

    @property
    def multilingual(self) -> bool:
        return True

    def describe(self, about: Mapping[str, Any]) -> Description:
        return {
            SUMMARY: f"Its word vectors are the states of a frozen copy of {literal(about.get('teacher', 'a model'))}, "
            f"which has {self.transformer.weights:,} weights more and whose licence binds this model too. It needs "
            "semcomp's extra `[transformers]`."
        }

    def states(self, sentences: Sentences) -> np.ndarray:
        if sentences.states is not None:
            return sentences.states
        return np.concatenate(self.transformer(list(sentences), self.mean.device))

    def from_states(self, states: np.ndarray) -> Tensor:
        return (to_device(states.copy(), self.mean).float() - self.mean) * self.scale

    def forward(self, words: Sequence[str]) -> Tensor:
        """Each word as a sentence by itself, for a decoder, which has no sentence yet."""
        if not words:
            return self.mean.new_zeros(0, self.size)
        return self.from_states(self.states(Sentences.of([[word] for word in words])))
