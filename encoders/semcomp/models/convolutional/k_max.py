"""k-max pooling over sentences that lie back to back."""

import numpy as np
from torch import Tensor
from torch.nn.functional import pad

from semcomp.engine.transfer import to_device
from semcomp.native.jit import jit
from semcomp.native.rows import Floats
from semcomp.structure.trees import Indices, offsets_of


@jit(nogil=True)
def _chosen(values: Floats, offsets: Indices, kept: Indices) -> Indices:
    """A value is kept if fewer than k beat it. Counting them is vectorised across the columns, unlike a sort."""
    columns = values.shape[1]
    chosen = np.full((kept[-1], columns), len(values), np.int64)
    beaten, taken = np.empty(columns, np.int32), np.empty(columns, np.int64)
    for sentence in range(len(offsets) - 1):
        start, stop, k = offsets[sentence], offsets[sentence + 1], kept[sentence + 1] - kept[sentence]
        taken[:] = kept[sentence]
        for place in range(start, stop):
            current = values[place]
            beaten[:] = 0
            for other in range(start, place):
                theirs = values[other]
                for column in range(columns):
                    beaten[column] += theirs[column] >= current[column]
            for other in range(place + 1, stop):
                theirs = values[other]
                for column in range(columns):
                    beaten[column] += theirs[column] > current[column]
            for column in range(columns):
                if beaten[column] < k and taken[column] < kept[sentence + 1]:
                    chosen[taken[column], column] = place
                    taken[column] += 1
    return chosen


def k_max(values: Tensor, lengths: Indices, k: Indices) -> Tensor:
    """[Σ lengths, columns] → [Σ k, columns]: each sentence's k largest of each column, in their order.

    Of equal values the earlier wins, and a sentence with fewer than k is filled up with zeros. The choice is made on
    the host.
    """
    chosen = _chosen(values.detach().float().contiguous().cpu().numpy(), offsets_of(lengths), offsets_of(k))
    return pad(values, (0, 0, 0, 1)).gather(0, to_device(chosen, values))
