"""Index arrays on their way to a device."""

import numpy as np
import torch
from torch import Tensor


def to_device(array: np.ndarray | Tensor, tensor: Tensor) -> Tensor:
    """`array` on the device of `tensor`, copied without making the host wait."""
    if isinstance(array, Tensor):
        return array.to(tensor.device)
    host = torch.from_numpy(array)
    return (host.pin_memory() if tensor.is_cuda else host).to(tensor.device, non_blocking=True)


def select_rows(rows: Tensor, indices: np.ndarray | Tensor) -> Tensor:
    """`rows[indices]`, for indices of one axis that may be on the host. Its gradient is an `index_add`."""
    return rows.index_select(0, to_device(indices, rows))
