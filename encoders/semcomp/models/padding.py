"""Sentences in rows of one width, which is how an exported graph has them.

`pool` and `windows` take this in place of lengths or offsets, so an encoder that is made of them exports as it is.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from semcomp.structure.trees import Indices


@dataclass(frozen=True)
class Padded:
    """Each of `lengths` has `width` positions, of which the first are its own."""

    lengths: Tensor
    width: int

    def __add__(self, extra: int) -> Padded:
        return Padded(self.lengths + extra, self.width + extra)

    @property
    def owners(self) -> Tensor:
        """[sentences × width]"""
        return torch.arange(self.lengths.shape[0])[:, None].expand(-1, self.width).flatten()

    def pool(self, states: Tensor, how: str) -> Tensor:
        rows = states.view(self.lengths.shape[0], self.width, states.shape[1])
        mask = (torch.arange(self.width) < self.lengths[:, None])[..., None]
        if how == "max":
            return rows.where(mask, -torch.inf).amax(dim=1)
        sums = rows.where(mask, 0).sum(dim=1)
        return sums / self.lengths[:, None] if how == "mean" else sums

    def windows(self, shifts: Indices, extra: int) -> Tensor:
        places = torch.arange(self.width + extra)[:, None] + torch.tensor(shifts.tolist())
        starts = torch.arange(self.lengths.shape[0])[:, None, None] * self.width
        return torch.where((places >= 0) & (places < self.lengths[:, None, None]), starts + places, -1).flatten(0, 1)
