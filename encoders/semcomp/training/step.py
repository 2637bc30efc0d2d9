"""One step of training, shared among the workers."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
import torch
from torch import Tensor

from semcomp.engine import has_bfloat16
from semcomp.model import Model
from semcomp.training.config import TrainConfig
from semcomp.training.optimizer import Optimizer
from semcomp.training.team import Team

READ_AHEAD = 32


class Stepper:
    """Takes steps, each on a batch that the workers divide among them."""

    def __init__(self, model: Model, config: TrainConfig) -> None:
        model.require("gradient")
        self.model, self.seed = model, config.seed
        self.team = Team()
        self.optimizer = Optimizer(model, config)
        self.device = next(model.parameters()).device
        self.mixed = config.precision == "bfloat16" and has_bfloat16(self.device)

    def read(self, rows: pa.Table) -> Any:
        """This worker's share of the rows as its task takes them, or None if it has no share."""
        mine = rows[len(rows) * self.team.rank // self.team.size : len(rows) * (self.team.rank + 1) // self.team.size]
        return self.model.task.read(mine) if len(mine) else None

    def read_ahead(self, batches: Iterator[pa.Table]) -> Iterator[Any]:
        """A step empties the processor's caches, so reading many batches in a row takes a fraction of the time."""
        while several := [self.read(rows) for rows in islice(batches, READ_AHEAD)]:
            yield from several

    def __call__(self, rows: pa.Table, number: int) -> Tensor:
        """Take step `number` and return its mean loss. The model must be in training mode."""
        return self.take(self.read(rows), number)

    def take(self, batch: Any, number: int) -> Tensor:
        """The same, for a batch that has been read."""
        team, optimizer = self.team, self.optimizer
        # Seeding each step anew leaves no random state to save. The CPU generator reads only the low 32 bits.
        seed = hash((self.seed, number, team.rank)) % 2**32
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)

        self.model.task.step = number
        total, count = torch.zeros((), device=self.device), 0
        if batch is not None:
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed):
                total, count = self.model.task.loss(self.model.backbone, batch)
        if team.size == 1:
            (loss := total / max(count, 1)).backward()
            optimizer.step(1, number)
            return loss.detach()
        if batch is not None:
            total.backward()
        totals = torch.stack([total.detach(), total.new_full((), count)])
        total, everyone = team.sum_gradients(optimizer.dense, optimizer.tables, totals)
        optimizer.step(scale := 1 / max(int(everyone), 1), number)
        return total * scale
