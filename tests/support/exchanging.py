"""Processes that exchange gradients, and leave what each got in a folder: python -m support.exchanging FOLDER COUNT"""

import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist
import torch.multiprocessing as mp
from torch import nn

from semcomp.training import exchange
from semcomp.training.distributed import ProcessGroup

ROWS = [[3, 1, 2], [3, 1, 2], [40, 0, 2], [2, 2, 2], [0, 0, 0], [1, 30, 1], [5, 5, 5]]
"""For each step, the table's rows in each worker's batch. A worker with none has no loss."""


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.table, self.layers = nn.Embedding(20, 3, sparse=True), nn.ModuleList(nn.Linear(3, 3) for _ in range(3))

    def loss(self, step, rank):
        """Only one worker ever reaches the second layer, and none the third."""
        if not ROWS[step][rank]:
            return torch.zeros(())
        rows = torch.randint(20, (ROWS[step][rank],), generator=torch.Generator().manual_seed(step * 3 + rank))
        states = self.layers[0](self.table(rows)).tanh()
        return (self.layers[1](states) if rank == 1 else states).square().sum()

    def take_gradients(self):
        found = {name: own.grad.to_dense() for name, own in self.named_parameters() if own.grad is not None}
        self.zero_grad()
        return found


def work(rank, folder, workers):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=workers)
    exchange.BUCKET_BYTES, net, results, early = 48, Net(), [], []

    def new():
        return exchange.GradientExchange(ProcessGroup(), list(net.layers.parameters()), [net.table.weight])

    kept = new()
    for step in range(len(ROWS)):
        for own in (kept, new()):
            loss = net.loss(step, rank)
            with net.table.weight.register_hook(lambda _: early.append(any(one.sent for one in kept.transfers))):
                total = own.backward(loss, loss.detach()[None])
            results.append((total[0], net.take_gradients()))
    torch.save((results, any(early)), folder / f"{rank}.pt")
    dist.destroy_process_group()


if __name__ == "__main__":
    mp.start_processes(work, (Path(sys.argv[1]), count := int(sys.argv[2])), count, start_method="fork")
