"""Tasks that make their own choices on held-out rows, and then learn from those too."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from semcomp.models.backbone import Backbone
from semcomp.tasks.gradient import GradientTask
from semcomp.tasks.task import Outcomes, Task


class Baseline(NamedTuple):
    """A baseline trained on the same rows: its held-out outcomes on dev, and a function for those of other rows."""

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


FineTune = Callable[[GradientTask, pa.Table, Mapping[str, Any]], Backbone]


class FittingTask(Task):
    """During `fit`, `fine_tune(task, rows, settings)` trains `task` with a copy of the first backbone, and gives that.

    That is the one training loop, on the run's workers and with checkpoints. `settings` are those of `train`.
    """

    learns_by, learner = "fitting", "semcomp.training.learners.held_out:FittingLearner"
    fine_tune: FineTune

    @abstractmethod
    def tally(self, backbone: Backbone, rows: pa.Table) -> Any:
        """What `fit` needs of one shard. Shards are tallied apart, on any machine."""

    @abstractmethod
    def fit(self, train: list[Any], dev: list[Any], seed: int) -> Fitted:
        """Set the weights from the shards' tallies. It may change the backbone that it is attached to.

        `train` has test's too, in a run with no test whose corpus had none of its own.
        """
