"""Tasks that make their own choices on held-out rows, and then learn from those too."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from semcomp.tasks.counting.counting_task import CountingTask
from semcomp.tasks.task import Outcomes


class Baseline(NamedTuple):
    """A rival that learned from the same rows: its outcomes on dev, held out, and what gives them for other rows."""

    dev: Outcomes
    outcomes: Callable[[pa.Table], Outcomes]


class Fitted(NamedTuple):
    """dev:      the outcomes of dev's rows, each from a model that had not learned from it
    choices:  as JSON, what was chosen and on what evidence
    suspects: the rows whose labels are probably wrong, the likeliest first
    """

    dev: Outcomes
    baselines: Mapping[str, Baseline]
    choices: dict[str, Any]
    suspects: list[dict[str, Any]]


class FittingTask(CountingTask):
    """Dev's shards are tallied too. So are test's, in a run with no test whose corpus had none of its own."""

    @abstractmethod
    def fit(self, train: list[Any], dev: list[Any], seed: int) -> Fitted:
        """In place of `settle`. It may change the backbone that it is attached to."""

    def settle(self, tallies: list[Any]) -> None:
        self.fit(tallies, [], 0)
