"""DGL, as its Tree-LSTM tutorial advises: a graph for each tree, `dgl.batch`, and messages in topological order."""

import sys
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from contenders.pytorch import Contender
from contenders.work import SIZE, Example

# This part of DGL is built for older PyTorch releases, and trees do not need it.
sys.modules["dgl.graphbolt"] = ModuleType("dgl.graphbolt")
import dgl  # noqa: E402


class DGL(Contender):
    def prepare(self, example: Example) -> Any:
        parents = np.flatnonzero(example.left >= 0)
        children = np.stack([example.left[parents], example.right[parents]], axis=1).ravel()
        graph = dgl.graph((children, parents.repeat(2)), num_nodes=len(example.left))
        return SimpleNamespace(graph=graph, words=example.words, labels=example.labels)

    def forward(self, batch: list[Any]) -> Tensor:
        graph = dgl.batch([tree.graph for tree in batch])
        # DGL finds the order on the host.
        leaves, *levels = map(self.tensor, dgl.topological_nodes_generator(graph))
        graph = graph.to(self.device)
        words = self.table(self.tensor(np.concatenate([tree.words for tree in batch])))
        states = words.new_zeros(graph.num_nodes(), 2 * SIZE)
        graph.ndata["state"] = states.index_copy(0, torch.sort(leaves).values, self.cell.leaf(words))
        graph.prop_nodes(
            levels,
            message_func=lambda edges: {"child": edges.src["state"]},
            reduce_func=lambda nodes: {"state": self.cell.compose(*nodes.mailbox["child"].unbind(1))},
        )
        return graph.ndata["state"][:, :SIZE]
