"""Windows over sentences that lie back to back. A window sees zeros beyond its own sentence's ends."""

import numpy as np
from torch import Tensor
from torch.nn.functional import pad

from semcomp.engine.transfer import select_rows
from semcomp.models.padding import Padded
from semcomp.structure.trees import Indices, ranges


def windows(offsets: Indices | Padded, shifts: Indices, extra: int = 0) -> Indices | Tensor:
    """[positions, shifts] the token at each shift from each position, or -1.

    A sentence has a position for each of its tokens, and `extra` more after them.
    """
    if isinstance(offsets, Padded):
        return offsets.windows(shifts, extra)
    starts, stops = (np.repeat(ends, np.diff(offsets) + extra)[:, None] for ends in (offsets[:-1], offsets[1:]))
    places = ranges(offsets[:-1], offsets[1:] + extra)[:, None] + shifts
    return np.where((starts <= places) & (places < stops), places, -1)


def gathered(rows: Tensor, places: Indices | Tensor) -> Tensor:
    """[*places.shape, size] with zeros at -1."""
    return select_rows(pad(rows, (0, 0, 1, 0)), places.ravel() + 1).unflatten(0, places.shape)
