"""semcomp, and the two ways in which people write a Tree-LSTM in PyTorch alone."""

import os
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from contenders.work import CLASSES, SIZE, WIDTH, Example, Work
from semcomp import engine
from semcomp.engine.cpu.processor import bfloat16_products, onednn
from semcomp.engine.losses import softmax_losses
from semcomp.engine.tree_lstm import TreeLSTMCell
from semcomp.structure.trees import Forest


class Contender(nn.Module):
    """A subclass gives `forward`: every node's vector, tree after tree."""

    def __init__(self, work: Work) -> None:
        super().__init__()
        self.table = nn.Embedding(*work.weights["table"].shape, sparse=True)
        self.cell, self.output = TreeLSTMCell(WIDTH, SIZE), nn.Linear(SIZE, CLASSES)
        self.load_state_dict(dict(zip(self.state_dict(), map(torch.from_numpy, work.weights.values()), strict=True)))
        self.device = torch.device(work.device)
        self.to(self.device)

    def prepare(self, example: Example) -> Any:
        return example

    def tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array).to(self.device, non_blocking=True)

    def loss(self, nodes: Tensor, labels: np.ndarray) -> Tensor:
        return cross_entropy(self.output(nodes), self.tensor(labels), reduction="sum")

    def learn(self, batch: list[Any]) -> Tensor:
        self.zero_grad()
        loss = self.loss(self(batch), np.concatenate([example.labels for example in batch]))
        loss.backward()
        return loss

    @torch.inference_mode()
    def infer(self, batch: list[Any]) -> np.ndarray:
        roots = np.cumsum([len(example.labels) for example in batch]) - 1
        return self(batch)[self.tensor(roots)].cpu().numpy()

    def gradient(self) -> np.ndarray:
        return self.cell.from_children.weight.grad.cpu().numpy()


class Semcomp(Contender):
    def forward(self, batch: list[Example]) -> Tensor:
        words, left, right, _ = (np.concatenate(column) for column in zip(*batch, strict=True))
        forest = Forest.from_local(left, right, [len(example.left) for example in batch])
        distinct, leaf_words = np.unique(words, return_inverse=True)
        return engine.run(self.cell, self.table(self.tensor(distinct)), leaf_words, forest)

    def loss(self, nodes: Tensor, labels: np.ndarray) -> Tensor:
        return softmax_losses(self.output, nodes, labels).sum()


class SemcompBfloat16(Semcomp):
    def __init__(self, work: Work) -> None:
        if not engine.has_bfloat16(torch.device(work.device)):
            raise NotImplementedError("float32 stands in for bfloat16 on this processor")
        super().__init__(work)

    def forward(self, batch: list[Example]) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16):
            return super().forward(batch)


class SemcompOneDnn(SemcompBfloat16):
    """The products that a processor with AMX gets, on one that would get others."""

    def __init__(self, work: Work) -> None:
        if bfloat16_products() == "onednn" or not onednn():
            raise NotImplementedError("oneDNN's products are the default on this processor, or cannot run on it")
        os.environ["SEMCOMP_BFLOAT16"] = "onednn"
        super().__init__(work)


class SemcompStep(Semcomp):
    """A whole step, with the dropout, optimiser and weight averaging of the recipe sst/tree-lstm."""

    def __init__(self, work: Work) -> None:
        from semcomp.models.dropout import Dropout
        from semcomp.training.optim.optimizer import Optimizer
        from semcomp_platform import load_recipe

        super().__init__(work)
        recipe = load_recipe("sst/tree-lstm")
        self.optimizer = Optimizer(self, recipe.train)
        self.table = nn.Sequential(self.table, Dropout(recipe.encoder["dropout"]))
        self.dropout = Dropout(recipe.task["dropout"])

    def loss(self, nodes: Tensor, labels: np.ndarray) -> Tensor:
        return super().loss(self.dropout(nodes), labels)

    def step(self, batch: list[Example]) -> None:
        self.learn(batch)
        self.optimizer.step(1, 0)


class Recursive(Contender):
    def forward(self, batch: list[Example]) -> Tensor:
        nodes = []

        def visit(example: Example, node: int, words: Any) -> Tensor:
            if example.left[node] < 0:
                state = self.cell.leaf(next(words))
            else:
                state = self.cell.compose(*(visit(example, side[node], words) for side in example[1:3]))
            nodes.append(state)
            return state

        for example in batch:
            visit(example, len(example.left) - 1, iter(self.table(self.tensor(example.words)).split(1)))
        return torch.cat(nodes)[:, :SIZE]


class Levels(Contender):
    """All nodes of one height in one call, written into one buffer of states, under autograd."""

    def prepare(self, example: Example) -> Any:
        heights: list[int] = []
        for left, right in zip(example.left, example.right, strict=True):
            heights.append(0 if left < 0 else 1 + max(heights[left], heights[right]))
        return SimpleNamespace(**example._asdict(), heights=np.array(heights))

    def forward(self, batch: list[Any]) -> Tensor:
        forest = Forest.from_local(
            *(np.concatenate([getattr(tree, side) for tree in batch]) for side in ("left", "right")),
            [len(tree.left) for tree in batch],
        )
        heights = np.concatenate([tree.heights for tree in batch])
        order = np.argsort(heights, kind="stable")
        columns = self.tensor(np.stack([order, forest.left[order], forest.right[order]]))
        leaves, *levels = columns.split(np.bincount(heights).tolist(), dim=1)
        words = self.table(self.tensor(np.concatenate([tree.words for tree in batch])))
        states = words.new_zeros(len(heights), 2 * SIZE).index_copy_(0, leaves[0], self.cell.leaf(words))
        for nodes, left, right in levels:
            states.index_copy_(0, nodes, self.cell.compose(states.index_select(0, left), states.index_select(0, right)))
        return states[:, :SIZE]
