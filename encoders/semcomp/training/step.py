"""One step of training, shared among the workers."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, cast

import pyarrow as pa
import torch
from torch import Tensor

from semcomp.engine import has_bfloat16
from semcomp.errors import UserError, unknown
from semcomp.model import Model
from semcomp.tasks.gradient import GradientTask
from semcomp.training.batches import even_shares
from semcomp.training.config import TrainConfig
from semcomp.training.distributed import ProcessGroup
from semcomp.training.exchange import GradientExchange
from semcomp.training.optim.optimizer import Optimizer

READ_AHEAD = 32
PARTS = ("words", "encoder", "task")


def weights_of(model: Model, parts: Sequence[str]) -> list[Tensor]:
    """A part is one of `PARTS`, or a module or weight in one, as in `encoder.cell`."""
    weights = {name.removeprefix("backbone."): weight for name, weight in model.named_parameters()}
    known = {*PARTS, *(name.rsplit(".", depth)[0] for name in weights for depth in range(name.count(".") + 1))}
    for part in parts:
        if part not in known:
            raise unknown("part for train.freeze named", part, known)
    return [weight for name, weight in weights.items() if any(f"{name}.".startswith(f"{part}.") for part in parts)]


def weights_to_freeze(model: Model, parts: Sequence[str]) -> set[Tensor]:
    """Parts that would leave nothing to learn are refused."""
    frozen = set(weights_of(model, parts))
    if frozen and not any(weight.requires_grad and weight not in frozen for weight in model.parameters()):
        raise UserError(f"With {', '.join(parts)} frozen, no weight is left to learn; take a part out of train.freeze.")
    return frozen


def freeze(model: Model, parts: Sequence[str]) -> None:
    for weight in weights_to_freeze(model, parts):
        weight.requires_grad_(False)


class Share(NamedTuple):
    """This worker's rows of a batch as its task takes them, or None if it has none; and the workers that have some."""

    batch: Any
    group: ProcessGroup


class Stepper:
    """Takes steps, each on a batch that the workers divide among them."""

    def __init__(self, model: Model, config: TrainConfig, total_steps: int | None = None) -> None:
        freeze(model, config.freeze)
        model.require("gradient")
        self.model, self.seed = model, config.seed
        self.group = ProcessGroup()
        self.optimizer = Optimizer(model.network, config, total_steps)
        self.exchange = GradientExchange(self.group, self.optimizer.dense, self.optimizer.tables)
        self.device = next(model.parameters()).device
        self.mixed = config.precision == "bfloat16" and has_bfloat16(self.device)

    def read(self, rows: pa.Table) -> Share:
        """With fewer rows than workers, the last has them all, so that none with no rows is waited for in a loss."""
        rank, workers = self.group.rank, self.group.world_size
        if len(rows) < workers:
            return Share(self.model.task.read(rows) if rank == workers - 1 else None, ProcessGroup(alone=True))
        start, stop = even_shares(rows, workers)[rank : rank + 2]
        return Share(self.model.task.read(rows[start:stop]), self.group)

    def read_ahead(self, batches: Iterator[pa.Table]) -> Iterator[Share]:
        """A step empties the processor's caches, so reading many batches in a row takes a fraction of the time."""
        while several := [self.read(rows) for rows in islice(batches, READ_AHEAD)]:
            yield from several

    def __call__(self, rows: pa.Table, number: int) -> Tensor:
        """Take step `number` and return its mean loss. The model must be in training mode."""
        return self.take(self.read(rows), number)

    def take(self, share: Share, number: int) -> Tensor:
        """The same, for a batch that has been read."""
        group, optimizer = self.group, self.optimizer
        # Seeding each step anew leaves no random state to save. The CPU generator reads only the low 32 bits.
        seed = hash((self.seed, number, group.rank)) % 2**32
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)

        cast(GradientTask, self.model.task).step, batch = number, share.batch
        total, count = torch.zeros((), device=self.device), 0
        if batch is not None:
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed), share.group.sharing_a_batch():
                total, count = self.model.loss(batch)
        # A batch may reach none but frozen weights.
        if group.world_size == 1:
            if (loss := total / max(count, 1)).requires_grad:
                loss.backward()
            optimizer.step(1, number)
            return loss.detach()
        totals = torch.stack([total.detach(), total.new_full((), count)])
        total, everyone = self.exchange.backward(total, totals, overlap=not share.group.gathered)
        optimizer.step(scale := 1 / max(int(everyone), 1), number)
        return total * scale
