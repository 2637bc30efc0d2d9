"""Active learning: tasks that can start from few labels or none, and say which rows to label next."""

from abc import ABC, abstractmethod
from typing import Any

from semcomp.io.shards import Split
from semcomp.models.backbone import Backbone

ORIGIN = "origin"
"""A shard column: as JSON, where in a user's table a row came from and, if it has no label, its cells."""


class ActiveLearner(ABC):
    """Beside `Task`. It needs no dev rows; without them its run reports no dev score."""

    @property
    @abstractmethod
    def has_answers(self) -> bool:
        """Once it has learned. If not, it had neither labels nor their names, and its run keeps no model."""

    @abstractmethod
    def to_label(self, backbone: Backbone, rows: Split) -> list[dict[str, Any]]:
        """Those of the rows with no label that it would gain most from, the best first, as the lines of a table."""
