"""The model that users hold."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import nn

from semcomp.errors import UserError
from semcomp.models.backbone import Backbone
from semcomp.parsers.parser import Parser
from semcomp.registry import ENCODERS, TASKS, TOKENIZERS, Part
from semcomp.sentences import Sentences, cut_by_tokens, row_batches
from semcomp.storage import Location, place
from semcomp.tasks.task import Outcomes, Prediction, Task, joined
from semcomp.text.tokens import Tokenizer
from semcomp.text.words import Words

Ability = Literal["vectors", "labels", "phrases", "gradient"]

_REFUSALS: dict[Ability, str] = {
    "vectors": "gives no vector for a single sentence; use predict, or embed with an encoder such as tree-lstm",
    "labels": "gives no labels; use its vectors, through embed or encode",
    "phrases": "builds no tree, so it has nothing to say about phrases; use an encoder such as tree-lstm",
    "gradient": "has no weight that learns by gradient; unfreeze its words or choose another encoder",
}


@dataclass(frozen=True)
class Blueprint:
    """The parts of a model, each with all of its settings."""

    tokenizer: Part
    words: Part
    encoder: Part
    task: Part
    parser: Part | None
    labels: list[str]


class Model(nn.Module):
    """Raw text in, vectors and labels out. `about` records the data, recipe and scores that it came with."""

    def __init__(self, blueprint: Blueprint, words: Words, parser: Parser | None) -> None:
        super().__init__()
        self.blueprint = blueprint
        self.tokenizer: Tokenizer = TOKENIZERS.build(blueprint.tokenizer)
        self.parser = parser
        self.backbone = Backbone(words, ENCODERS.build(blueprint.encoder, words.size))
        self.task: Task = TASKS.build(blueprint.task, self.size, blueprint.labels)
        self.about: dict[str, Any] = {}
        self.eval()

    @property
    def size(self) -> int:
        """The width of a sentence's vector."""
        return self.backbone.encoder.size

    @property
    def labels(self) -> list[str]:
        return self.blueprint.labels

    @property
    def abilities(self) -> set[Ability]:
        able: dict[Ability, bool] = {
            "vectors": self.backbone.encoder.gives_vectors,
            "labels": self.task.gives_labels,
            "phrases": self.backbone.encoder.needs_trees,
            "gradient": any(weight.requires_grad for weight in self.parameters()),
        }
        return {ability for ability in able if able[ability]}

    def require(self, ability: Ability) -> None:
        if ability not in self.abilities:
            raise UserError(f"This {self.blueprint.encoder['name']} model {_REFUSALS[ability]}.")

    def encode(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """A float32 row for each text. A blank text is refused; one over the length limit is cut, with a warning."""
        return self.encode_tokens(self._tokenized(texts))

    @torch.inference_mode()
    def encode_tokens(self, texts: Sequence[Sequence[str]]) -> NDArray[np.float32]:
        """`encode` for texts that `tokenizer` has already split."""
        self.require("vectors")
        vectors = np.empty((len(texts), self.size), np.float32)
        for run, sentences in self._batches(texts):
            vectors[run] = self.backbone(sentences).vectors.float().cpu().numpy()
        return vectors

    @torch.inference_mode()
    def predict(self, texts: Iterable[str]) -> list[Prediction]:
        """For each text its `label`, `probabilities` and `tokens`; from a tree model, also `phrases` and `tree`."""
        self.require("labels")
        batches = self._batches(self._tokenized(texts))
        return [result for _, sentences in batches for result in self.task.predict(self.backbone, sentences)]

    @torch.inference_mode()
    def outcomes(self, rows: pa.Table) -> Outcomes:
        """Score shard rows; `task.metrics` sums the result up."""
        return joined([self.task.outcomes(self.backbone, self.task.read(batch)) for batch in row_batches(rows)])

    def save(self, folder: Location) -> None:
        """Write a model folder that `semcomp.load` opens."""
        from semcomp.folder import save_model

        save_model(self, place(folder))

    def _tokenized(self, texts: Iterable[str]) -> list[list[str]]:
        if isinstance(texts, str):
            raise UserError("The texts must be a list, not one string; write [text].")
        tokenized, shortened = [], []
        for index, text in enumerate(texts):
            if not isinstance(text, str):
                raise UserError(f"The text at index {index} is {type(text).__name__}; pass strings only.")
            tokens, cut = self.tokenizer(text)
            if not tokens:
                raise UserError(f"The text at index {index} is blank; remove it.")
            tokenized.append(tokens)
            if cut:
                shortened.append(index)
        if shortened:
            warnings.warn(
                f"{len(shortened)} of the texts, the first at index {shortened[0]}, ran over the limit of "
                f"{self.tokenizer.max_tokens} tokens and were cut there.",
                stacklevel=3,
            )
        return tokenized

    def _batches(self, texts: Sequence[Sequence[str]]) -> Iterator[tuple[slice, Sentences]]:
        for run in cut_by_tokens([len(tokens) for tokens in texts]):
            yield run, Sentences.of(texts[run], self.parser.parse(texts[run]) if self.parser else None)
