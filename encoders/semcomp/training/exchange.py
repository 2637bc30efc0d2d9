"""Summing gradients over the workers, while the backward pass is still finding others.

Only dense tensors travel, so the same code runs on gloo and on NCCL, which has no sparse collectives. All workers must
start their transfers in one order, which is that in which the gradients were ready in the step before. No sum depends
on it, or on anything else that is remembered here, so a resumed run repeats the same numbers.
"""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor

from semcomp.training.distributed import ProcessGroup

BUCKET_BYTES = 1 << 22
"""Dense gradients travel together until they have this size."""

_HEADROOM = 1.1


class _Pending(NamedTuple):
    buffers: list[Tensor]
    works: list[Any]

    def arrived(self) -> list[Tensor]:
        for work in self.works:
            work.wait()
        return self.buffers


def _gather(mine: Tensor) -> _Pending:
    """Every worker's buffer. gloo's own collective copies each twice more than messages between pairs do."""
    rank, workers = dist.get_rank(), range(dist.get_world_size())
    buffers = [mine if other == rank else torch.empty_like(mine) for other in workers]
    if not mine.is_cpu:
        buffers[rank] = torch.empty_like(mine)
        return _Pending(buffers, [dist.all_gather(buffers, mine, async_op=True)])
    receipts = [dist.irecv(buffers[other], other) for other in workers if other != rank]
    return _Pending(buffers, receipts + [dist.isend(mine, other) for other in workers if other != rank])


def _reduce(mine: Tensor) -> _Pending:
    """Buffers whose sum is that of every worker's. For two workers a swap moves no more than a ring, in one round."""
    if mine.is_cpu and dist.get_world_size() == 2:
        return _gather(mine)
    return _Pending([mine], [dist.all_reduce(mine, async_op=True)])


class _Bucket:
    """Dense weights. One that no worker's batch touched keeps no gradient."""

    def __init__(self, weights: Sequence[Tensor]) -> None:
        self.weights, self.sent = weights, list[_Pending]()

    def unsent(self) -> int:
        return sum(weight.grad is not None for weight in self.weights)

    def send(self, room: int | None = None) -> int:
        pieces = [(torch.zeros_like(one) if one.grad is None else one.grad).flatten() for one in self.weights]
        users = torch.tensor([weight.grad is not None for weight in self.weights]).to(pieces[0], non_blocking=True)
        buffer, count = torch.cat([*pieces, users]), self.unsent()
        self.sent.append(_reduce(buffer))
        for weight in self.weights:
            weight.grad = None
        return count

    def receive(self, counts: list[list[int]]) -> None:
        (summed, *others), self.sent = [buffer for sending in self.sent for buffer in sending.arrived()], []
        for other in others:
            summed += other
        *sums, users = summed.split([*(weight.numel() for weight in self.weights), len(self.weights)])
        everyone = all(worker[0] == len(self.weights) for worker in counts)
        uses = [1] * len(sums) if everyone else users.tolist()
        for weight, total, used in zip(self.weights, sums, uses, strict=True):
            weight.grad = total.view_as(weight) if used else None


class _Rows:
    """A table, of which only the touched rows travel.

    A worker cannot know how many the others have without waiting for them. So each sends as many as were needed lately.
    """

    def __init__(self, table: Tensor) -> None:
        self.weights, self.table, self.room = [table], table, 0
        self.sent: list[_Pending] = []

    def unsent(self) -> int:
        return 0 if self.table.grad is None else len(self.table.grad._values())

    def _unpacked(self, message: Tensor) -> tuple[Tensor, Tensor]:
        """A message is bytes: the rows' indices, and then their values."""
        room = len(message) // self._row_bytes
        values = message[8 * room :][: room * self.table[0].nbytes].view(self.table.dtype)
        return message[: 8 * room].view(torch.int64), values.view(room, self.table.shape[1])

    @property
    def _row_bytes(self) -> int:
        return 8 + -(-self.table.shape[1] * self.table.itemsize // 8) * 8

    def _sparse(self, rows: Tensor, values: Tensor) -> Tensor:
        return torch.sparse_coo_tensor(rows[None], values, self.table.shape, check_invariants=False)

    def send(self, room: int | None = None) -> int:
        """How many rows went. Those that did not fit stay in the gradient."""
        table, count = self.table, 0
        if room is None and table.grad is not None and _repeats_rows(table.grad):
            table.grad = table.grad.coalesce()
        room = max(1, self.room if room is None else room)
        mine = table.new_empty(room * self._row_bytes, dtype=torch.uint8)
        rows, values = self._unpacked(mine)
        if table.grad is not None:
            touched, gradients, count = table.grad._indices()[0], table.grad._values(), min(room, self.unsent())
            rows[:count], values[:count] = touched[:count], gradients[:count]
            table.grad = self._sparse(touched[count:], gradients[count:]) if count < len(touched) else None
        rows[count:], values[count:] = 0, 0
        self.sent.append(_gather(mine))
        return count

    def receive(self, counts: list[list[int]]) -> None:
        """`counts` are each worker's rows in each sending."""
        arrived = [sending.arrived() for sending in self.sent]
        pieces = [
            [part[:count] for part in self._unpacked(messages[rank])]
            for rank, sendings in enumerate(counts)
            for messages, count in zip(arrived, sendings, strict=False)
        ]
        most, self.sent = max(map(sum, counts)), []
        self.room = max(int(most * _HEADROOM), int(self.room / _HEADROOM))
        self.table.grad = self._sparse(*map(torch.cat, zip(*pieces, strict=True))) if most else None


def _repeats_rows(gradient: Tensor) -> bool:
    """Whether summing a sparse gradient's repeated rows saves more than it costs."""
    return 5 * len(gradient._indices()[0].unique()) < 4 * len(gradient._values())


def _buckets(dense: Sequence[Tensor]) -> Iterator[_Bucket]:
    """From the last weight back, as their gradients mostly come."""
    weights: list[Tensor] = []
    for weight in reversed(dense):
        weights.append(weight)
        if sum(member.nbytes for member in weights) >= BUCKET_BYTES:
            yield _Bucket(weights)
            weights = []
    if weights:
        yield _Bucket(weights)


def _deprioritise_gloo() -> None:
    """Keep gloo's threads from preempting others as they wake. With no core to spare, they would spin on a lock that
    the thread they displaced is holding."""
    if sys.platform == "linux":
        for name in Path("/proc/self/task").glob("*/comm"):
            with suppress(OSError):
                if b"gloo" in name.read_bytes():
                    os.sched_setscheduler(int(name.parent.name), os.SCHED_BATCH, os.sched_param(0))


class GradientExchange:
    """`tables` are the weights with sparse gradients."""

    def __init__(self, group: ProcessGroup, dense: Sequence[Tensor], tables: Sequence[Tensor]) -> None:
        self.group = group
        self.transfers: list[_Bucket | _Rows] = [*_buckets(dense), *map(_Rows, tables)]
        if group.world_size > 1:
            _deprioritise_gloo()

    def backward(self, loss: Tensor, totals: Tensor, overlap: bool = True) -> Tensor:
        """Leave in each weight the sum of the workers' gradients of `loss`, and return the sum of their `totals`.

        `overlap` must be false if the backward pass has collectives of its own, for those must keep their order too.
        """
        transfers, sent, ready = self.transfers, list[int](), list[int]()
        missing = [len(transfer.weights) for transfer in transfers]

        def arrived(index: int) -> None:
            missing[index] -= 1
            if missing[index] == 0:
                ready.append(index)
            while overlap and len(sent) in ready:
                sent.append(transfers[len(sent)].send())

        # A batch may reach none but frozen weights.
        if loss.requires_grad:
            with ExitStack() as hooks:
                for index, transfer in enumerate(transfers):
                    for weight in filter(lambda weight: weight.requires_grad, transfer.weights):
                        hooks.enter_context(weight.register_post_accumulate_grad_hook(lambda _, i=index: arrived(i)))
                loss.backward()
        sent += [transfer.send() for transfer in transfers[len(sent) :]]

        # For each transfer and worker: what went, what is left, and the place at which it was ready.
        facts = torch.zeros(len(transfers), self.group.world_size, 3)
        places = [ready.index(index) if index in ready else len(transfers) for index in range(len(transfers))]
        facts[:, self.group.rank] = torch.tensor([sent, [transfer.unsent() for transfer in transfers], places]).T
        summary, *others = _reduce(torch.cat([totals.float(), facts.flatten().to(totals.device)])).arrived()
        summary = sum(others, summary)
        known = summary[len(totals) :].view_as(facts).long().tolist()
        for transfer, workers in zip(transfers, known, strict=True):
            if left := max(worker[1] for worker in workers):
                transfer.send(left)
            transfer.receive([worker[:2] for worker in workers])
        order = sorted(range(len(transfers)), key=lambda index: sum(worker[2] for worker in known[index]))
        self.transfers = [transfers[index] for index in order]
        return summary[: len(totals)]
