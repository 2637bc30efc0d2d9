"""What every task offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from torch import Tensor, nn

from semcomp.abilities import Ability
from semcomp.config import Component
from semcomp.errors import UserError
from semcomp.models.backbone import Backbone
from semcomp.parsers.parser import Parser
from semcomp.sentences import Sentences
from semcomp.shards import Split

Outcomes = dict[str, np.ndarray]
"""Named arrays with an entry for each row scored. Workers' outcomes are joined before any metric is computed."""

Metrics = dict[str, float]
Prediction = dict[str, Any]


class Loss(NamedTuple):
    """A sum over some `items`. The loop divides by the items of all workers, so their number changes nothing."""

    total: Tensor
    items: int


class Task(nn.Module, Component, ABC):
    """A head, its loss and its metrics. It is built as `Task(config, size, labels)`, with the encoder's size.

    A task reads the shard columns that it needs, and names them in `columns`. One that `counts` takes no gradient, and
    learns by `tally` and `settle`. One that `takes_features` goes with an encoder that gives them. One that
    `spreads` has tallies too large for one machine: they are Arrow tables, and are condensed apart, by their `key`.
    One that `writes` has a decoder, and one that `parses` goes with an encoder that does. In training, `step` is the
    number of the step under way. One that `distills` reads the column `teacher`, of the recipe's teacher's vectors.
    One with `annotates` reads the column `notes`, which `annotate` fills once; those are the settings that decide it.
    """

    columns: ClassVar[tuple[str, ...]] = ("tokens",)
    gives_labels: ClassVar[bool] = False
    takes_pairs: ClassVar[bool] = False
    takes_features: ClassVar[bool] = False
    counts: ClassVar[bool] = False
    spreads: ClassVar[bool] = False
    writes: ClassVar[bool] = False
    parses: ClassVar[bool] = False
    distills: ClassVar[bool] = False
    annotates: ClassVar[tuple[str, ...]] = ()
    step = 0

    @classmethod
    def abilities(cls) -> set[Ability]:
        able: dict[Ability, bool] = {"labels": cls.gives_labels, "pairs": cls.takes_pairs, "counting": cls.counts}
        able |= {"text": cls.writes, "parses": cls.parses}
        return {ability for ability in able if able[ability]}

    def attach(self, backbone: Backbone) -> None:
        """Called once the model's parts are built. It may refuse them."""
        if not (backbone.encoder.size or backbone.encoder.gives_features):
            raise UserError("This task needs a sentence's vector, and the encoder gives none; choose one such as gru.")

    def borrow(self, parser: Parser | None) -> None:
        """Called once, with the model's parser. It may refuse it."""

    def annotate(self, sentences: Sentences) -> list[list[str]]:
        """For each sentence, whatever is too slow to find again at every epoch."""
        raise TypeError(f"{type(self).__name__} annotates nothing.")

    def fault(self, tokens: Sequence[str]) -> str | None:
        """Why a text can have no label, as the rest of a sentence about it."""
        return None

    def meet(self, train: Split) -> None:
        """Called once before training, for a task whose shape depends on the corpus. `restore` must give that shape."""

    def read(self, rows: pa.Table) -> Any:
        """The batch that `loss` and `outcomes` take. It is read ahead of its step, so nothing random belongs here."""
        return rows

    def loss(self, backbone: Backbone, batch: Any) -> Loss:
        raise TypeError(f"{type(self).__name__} learns nothing by gradient.")

    def tally(self, backbone: Backbone, rows: pa.Table) -> Any:
        """What one shard adds to the counts. Shards are tallied apart, on any machine."""
        raise TypeError(f"{type(self).__name__} learns nothing by counting.")

    def condense(self, tallies: list[pa.Table]) -> pa.Table:
        """One small tally, from tallies that hold all the rows of some keys."""
        raise TypeError(f"{type(self).__name__} does not spread its tallies.")

    def settle(self, tallies: list[Any]) -> None:
        """Set the weights from the tallies of all the training shards."""
        raise TypeError(f"{type(self).__name__} learns nothing by counting.")

    def save(self, folder: Path) -> None:
        """Write whatever it has learned that is no tensor."""

    def restore(self, folder: Path) -> None:
        """Read what `save` wrote. The weights are loaded afterwards."""

    @abstractmethod
    def outcomes(self, backbone: Backbone, batch: Any) -> Outcomes: ...

    @abstractmethod
    def metrics(self, outcomes: Outcomes) -> Metrics:
        """Scores under plain names, beside `count`. Unless a recipe names another, the first picks the checkpoint."""

    def warnings(self, metrics: Metrics) -> list[str]:
        """What a user should be told about a model with these dev scores."""
        return []

    def notice(self) -> str:
        """What the terms of something that it holds ask to be said in the model card."""
        return ""

    def details(self) -> dict[str, Any]:
        """What a report can draw of the model itself."""
        return {}

    def predict(self, backbone: Backbone, sentences: Sentences) -> list[Prediction]:
        """A task that `gives_labels` returns a JSON object for each sentence.

        One that `takes_pairs` gets all the first sentences and then all the second, and returns one for each pair.
        """
        raise UserError("This model's task gives no labels; use its vectors, through embed or encode.")


def joined(parts: list[Outcomes]) -> Outcomes:
    parts = [part for part in parts if part]
    return {name: np.concatenate([part[name] for part in parts]) for name in (parts[0] if parts else ())}
