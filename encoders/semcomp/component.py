"""What a token embedding, an encoder or a task declares, and what the platform provides in return."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import CodeType
from typing import Any, ClassVar

import pyarrow as pa
from pydantic import BaseModel
from torch import nn

from semcomp.config import Component
from semcomp.errors import UserError
from semcomp.inference.abilities import Ability
from semcomp.io.shards import Split
from semcomp.serialization.card import Description
from semcomp.text.rare_words import RareWords

__all__ = ["Context", "DerivedColumn", "ModelComponent", "Resources"]

Resources = Mapping[str, Any]
"""What a recipe locates for its components, by the recipe's key. Each is read when it is first looked up."""


class DerivedColumn(ABC):
    """A column of the shards that is too slow to compute at every epoch. It is computed once, on any machine.

    name:       the column's
    uses_model: `compute` needs `self.model`, the untrained model, and gets rows that have its parser's trees. Such a
                column comes after `setup`, and any other before it
    uses_gpu:   where the cluster has GPUs, each worker gets one, and `self.device` is "cuda"
    """

    name: ClassVar[str]
    uses_model: ClassVar[bool] = False
    uses_gpu: ClassVar[bool] = False
    model: Any
    device = "cpu"

    @abstractmethod
    def compute(self, rows: pa.Table) -> pa.Array | Sequence[Any]:
        """A value for each row of one shard. A worker keeps its copy of this object from shard to shard."""

    def identity(self) -> Any:
        """As JSON, all that decides the values beside the rows; by default the attributes and the code of `compute`."""
        attributes = {
            key: value.model_dump(mode="json") if isinstance(value, BaseModel) else value
            for key, value in vars(self).items()
        }
        try:
            return [type(self).__qualname__, _code(type(self).compute.__code__), json.dumps(attributes, sort_keys=True)]
        except TypeError:
            name = type(self).__name__
            raise UserError(f"{name} has an attribute that is not JSON; give it an identity() for its cache.") from None


def _code(value: object) -> Any:
    """A function's instructions and constants, without its place in a file, and the same in every process."""
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_names, [_code(constant) for constant in value.co_consts]]
    return sorted(map(repr, value)) if isinstance(value, frozenset) else repr(value)


@dataclass
class Context:
    """What a component may draw on before its first step.

    train:   the training rows, with the derived columns that do not use the model
    vectors: the recipe's file of pretrained word vectors, if it has one
    cached:  `cached(identity, build)` gives the table that `build` made for that JSON value, in this run or an earlier
    model:   the model that is being built; not yet there in `TokenEmbedding.from_context`
    rare:    in a user's corpus, the words that no file of the model may spell out; None in a public one
    corpus:  the corpus's settings, as its rows settled them
    """

    train: Split
    vectors: Path | None
    resources: Resources
    cached: Callable[[Any, Callable[[], pa.Table]], pa.Table]
    model: Any = None
    rare: RareWords | None = None
    corpus: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def token_counts(self) -> Counter[str]:
        """Of the training tokens that a model may list."""
        return self.readable(self.train.token_counts())

    def readable(self, counts: Counter[str]) -> Counter[str]:
        return self.rare.without(counts) if self.rare else counts


class ModelComponent(nn.Module, Component):
    """A run calls the first four hooks in this order. The class methods get the component's own settings.

    optional_resources: those of its `resources` that are None unless the recipe names them
    training_resources: those of the optional ones that are None when the trained model is scored
    teacher_gives:      what a teacher among its resources must be able to do
    """

    optional_resources: ClassVar[Sequence[str]] = ()
    training_resources: ClassVar[Sequence[str]] = ()
    teacher_gives: ClassVar[Ability] = "vectors"

    @classmethod
    def check(cls, config: Any, recipe: Mapping[str, Any]) -> None:
        """Refuse now, before any data is read, what would fail later. `recipe` has all of the recipe's settings."""

    @classmethod
    def resources(cls, config: Any) -> Sequence[str]:
        """The resources that it uses. The run records them, and resumes only with the same."""
        return ()

    @classmethod
    def derived_columns(cls, config: Any, resources: Resources) -> Sequence[DerivedColumn]:
        """The columns that it reads beyond the corpus's own, in training and in scoring."""
        return ()

    def setup(self, context: Context) -> None:
        """Called once before training, to take its shape or first weights from the data. Loading must restore that."""

    def describe(self, about: Mapping[str, Any]) -> Description:
        """What the model card should say of it. `about` has the run's record: its data, resources and scores."""
        return {}

    @property
    def multilingual(self) -> bool:
        """Whether it may read languages that its corpus lacks. Its model then labels every text."""
        return False

    def knows(self, words: Sequence[str]) -> list[bool]:
        """Whether it has each of the words whole. A model abstains on a text of which its parts know too little."""
        return [False] * len(words)

    def pretrained_words(self, about: Mapping[str, Any]) -> list[str]:
        """Those that it `knows` whatever its corpus, in lower case and the commonest first."""
        return []

    def trained_letters(self) -> str:
        """Letters of every script in its training text, if it can tell."""
        return ""
