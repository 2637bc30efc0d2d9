"""Tasks that are fitted to counts, by map, combine and finalise."""

from abc import abstractmethod
from typing import Any, ClassVar

import pyarrow as pa

from semcomp.models.backbone import Backbone
from semcomp.tasks.task import Task
from semcomp.text.rare_words import RareWords


class CountingTask(Task):
    """One that `spreads` has tallies too large for one machine: they are Arrow tables, and are combined by `key`."""

    learns_by, learner = "counting", "semcomp.training.learners.map_reduce:CountingLearner"
    spreads: ClassVar[bool] = False

    @abstractmethod
    def tally(self, backbone: Backbone, rows: pa.Table) -> Any:
        """The map: what one shard adds to the counts. Shards are tallied apart, on any machine."""

    def condense(self, tallies: list[pa.Table]) -> pa.Table:
        """The combiner, if it `spreads`: one small tally, from tallies that hold all the rows of some keys."""
        raise TypeError(f"{type(self).__name__} does not spread its tallies.")

    @abstractmethod
    def settle(self, tallies: list[Any]) -> None:
        """The finaliser: set the weights from the tallies of all the training shards."""

    def hide_words(self, backbone: Backbone, rare: RareWords) -> None:
        """Called after `settle` on a user's corpus, whose `rare` words none of its files may spell out."""
