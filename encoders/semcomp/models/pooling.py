"""From a state at each token to a vector for each sentence. There is no padding for a mean or maximum to meet."""

from typing import Literal

import numpy as np
from torch import Tensor

from semcomp.models.encoder import beside
from semcomp.structure.trees import Indices


def pool(states: Tensor, lengths: Indices, how: Literal["mean", "max"]) -> Tensor:
    """[tokens, size] → [sentences, size]"""
    owner = beside(np.repeat(np.arange(len(lengths)), lengths), states)
    pooled = states.new_zeros(len(lengths), states.shape[1])
    if how == "mean":
        return pooled.index_add(0, owner, states) / beside(lengths, states)[:, None]
    return pooled.scatter_reduce(0, owner[:, None].expand_as(states), states, "amax", include_self=False)
