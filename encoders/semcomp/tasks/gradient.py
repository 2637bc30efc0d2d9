"""Tasks that learn by gradient."""

from abc import abstractmethod
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from torch import Tensor

from semcomp.models.backbone import Backbone
from semcomp.tasks.task import Loss, Task

ALL_GATHER = ContextVar[Callable[[Tensor], tuple[Tensor, int]]]("all_gather", default=lambda rows: (rows, 0))
"""During a step, that of the workers which share its batch."""


class GradientTask(Task):
    """In training, `step` is the number of the step under way."""

    learns_by, learner = "gradient", "semcomp.training.learners.descent:GradientLearner"
    step = 0

    @abstractmethod
    def loss(self, backbone: Backbone, batch: Any) -> Loss:
        """Of this worker's share of the batch. The encoder's auxiliary loss is added afterwards."""

    def all_gather(self, rows: Tensor) -> tuple[Tensor, int]:
        """For a loss over the whole batch: every worker's `rows` in the batch's order, and where these start in them.

        Gradients flow back to each worker's own rows. Outside a step, the whole batch is this one.
        """
        return ALL_GATHER.get()(rows)
