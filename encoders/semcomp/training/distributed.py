"""What the workers of a run do together. Outside `torch.distributed`, the group is this process alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from semcomp.tasks.gradient import ALL_GATHER

T = TypeVar("T")


class _SumOverWorkers(torch.autograd.Function):
    """Every worker's loss depends on the sum, so its gradient is a sum over the workers too."""

    @staticmethod
    def forward(context: Any, tensor: Tensor) -> Tensor:
        dist.all_reduce(total := tensor.clone(memory_format=torch.contiguous_format))
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return _SumOverWorkers.forward(context, gradient)


class ProcessGroup:
    """`gathered` is whether, in the latest batch, it gathered rows. The backward pass then has collectives."""

    def __init__(self, alone: bool = False) -> None:
        joined = not alone and dist.is_available() and dist.is_initialized()
        self.rank = dist.get_rank() if joined else 0
        self.world_size = dist.get_world_size() if joined else 1
        self.gathered = False

    @contextmanager
    def sharing_a_batch(self) -> Iterator[None]:
        """Inside the block, a task's `all_gather` is over these workers."""
        self.gathered = False
        token = ALL_GATHER.set(self.all_gather)
        try:
            yield
        finally:
            ALL_GATHER.reset(token)

    def gather(self, value: T) -> list[T]:
        """Every worker's value, in order of rank."""
        values = [value] * self.world_size
        if self.world_size > 1:
            dist.all_gather_object(values, value)
        return values

    def all_gather(self, rows: Tensor) -> tuple[Tensor, int]:
        """Every worker's rows in order of rank, however many each has, and where this worker's start among them."""
        if self.world_size == 1:
            return rows, 0
        self.gathered = True
        counts = rows.new_zeros(self.world_size, dtype=torch.int64)
        counts[self.rank] = len(rows)
        dist.all_reduce(counts)
        before, after = int(counts[: self.rank].sum()), int(counts[self.rank + 1 :].sum())
        padded = torch.cat([rows.new_zeros(before, *rows.shape[1:]), rows, rows.new_zeros(after, *rows.shape[1:])])
        return _SumOverWorkers.apply(padded), before
