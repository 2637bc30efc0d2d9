"""The guard against collapse: the reconstruction error is zero if all vectors are, so every target has length 1.

No gradient flows into a target either, so targets gain nothing by drawing together.
"""

from torch import Tensor


def unit(rows: Tensor) -> Tensor:
    """A row of zeros, which is an unknown word's, stays so."""
    return rows * (rows.square().sum(dim=-1, keepdim=True) + 1e-8).rsqrt()


def error(rebuilt: Tensor, targets: Tensor) -> Tensor:
    """½ ‖x' − x‖² along the last axis."""
    return (rebuilt - targets.detach()).square().sum(dim=-1) / 2
