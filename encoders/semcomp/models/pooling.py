"""From a state at each token to a vector for each sentence. There is no padding for a mean or maximum to meet."""

from typing import Literal

import numpy as np
from torch import Tensor, nn

from semcomp.engine.transfer import select_rows, to_device
from semcomp.models.padding import Padded
from semcomp.structure.trees import Indices


def _owners(lengths: Indices | Padded, states: Tensor) -> Tensor:
    if isinstance(lengths, Padded):
        return lengths.owners
    return to_device(np.repeat(np.arange(len(lengths)), lengths), states)


def pool(states: Tensor, lengths: Indices | Padded, how: Literal["sum", "mean", "max"]) -> Tensor:
    """[tokens, size] → [sentences, size]"""
    if isinstance(lengths, Padded):
        return lengths.pool(states, how)
    owners, pooled = _owners(lengths, states), states.new_zeros(len(lengths), states.shape[1])
    if how == "max":
        return pooled.scatter_reduce(0, owners[:, None].expand_as(states), states, "amax", include_self=False)
    sums = pooled.index_add(0, owners, states)
    return sums / to_device(lengths, states)[:, None] if how == "mean" else sums


def softmax(scores: Tensor, lengths: Indices) -> Tensor:
    """Of `scores`, [tokens, 1], within each sentence."""
    owners = _owners(lengths, scores)
    weights = (scores - pool(scores.detach(), lengths, "max")[owners]).exp()
    return weights / pool(weights, lengths, "sum").index_select(0, owners)


How = Literal["mean", "max", "attention", "inner-attention"]


class Pooling(nn.Module):
    """The mean of the states, the maximum of each feature, or their sum by learned weights:

        attention:        Σ_t softmax_t(q · tanh(A h_t + a)) h_t
        inner-attention:  the same, with B times the mean of the states added inside the tanh (Liu et al. 2016)

    A and B are [size, size].
    """

    def __init__(self, how: How, size: int) -> None:
        super().__init__()
        self.how = how
        if how.endswith("attention"):
            self.keys, self.query = nn.Linear(size, size), nn.Linear(size, 1, bias=False)
        if how == "inner-attention":
            self.from_mean = nn.Linear(size, size, bias=False)

    def forward(self, states: Tensor, lengths: Indices) -> Tensor:
        if self.how == "mean" or self.how == "max":
            return pool(states, lengths, self.how)
        keys = self.keys(states)
        if self.how == "inner-attention":
            keys = keys + self.from_mean(pool(states, lengths, "mean")).index_select(0, _owners(lengths, states))
        return pool(softmax(self.query(keys.tanh()).float(), lengths) * states, lengths, "sum")


def last(states: Tensor, lengths: Indices) -> Tensor:
    """Each sentence's last state."""
    return select_rows(states, np.cumsum(lengths) - 1)
