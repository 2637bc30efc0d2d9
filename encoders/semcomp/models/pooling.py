"""From a state at each token to a vector for each sentence. There is no padding for a mean or maximum to meet."""

from typing import Literal

import numpy as np
from torch import Tensor, nn

from semcomp.models.encoder import beside
from semcomp.structure.trees import Indices


def _owners(lengths: Indices, states: Tensor) -> Tensor:
    return beside(np.repeat(np.arange(len(lengths)), lengths), states)


def pool(states: Tensor, lengths: Indices, how: Literal["sum", "mean", "max"]) -> Tensor:
    """[tokens, size] → [sentences, size]"""
    owners, pooled = _owners(lengths, states), states.new_zeros(len(lengths), states.shape[1])
    if how == "max":
        return pooled.scatter_reduce(0, owners[:, None].expand_as(states), states, "amax", include_self=False)
    sums = pooled.index_add(0, owners, states)
    return sums / beside(lengths, states)[:, None] if how == "mean" else sums


def weighted(states: Tensor, scores: Tensor, lengths: Indices) -> Tensor:
    """Each sentence's states, [tokens, size], summed by the softmax of its `scores`, [tokens, 1]."""
    weights = (scores - pool(scores.detach(), lengths, "max")[_owners(lengths, states)]).exp()
    return pool(weights * states, lengths, "sum") / pool(weights, lengths, "sum")


class Pooling(nn.Module):
    """The mean of the states, the maximum of each feature, or with attention Σ_t softmax_t(q · tanh(A h_t + a)) h_t."""

    def __init__(self, how: Literal["mean", "max", "attention"], size: int) -> None:
        super().__init__()
        self.how = how
        if how == "attention":
            self.keys, self.query = nn.Linear(size, size), nn.Linear(size, 1, bias=False)

    def forward(self, states: Tensor, lengths: Indices) -> Tensor:
        if self.how == "attention":
            return weighted(states, self.query(self.keys(states).tanh()).float(), lengths)
        return pool(states, lengths, self.how)
