"""Row-wise AdaGrad: a table keeps one sum of squared gradients for each row."""

import numpy as np
import torch
from torch import Tensor

from semcomp.native.jit import jit
from semcomp.native.rows import Floats
from semcomp.structure.trees import Indices

_EPSILON = 1e-8


def step_rows(
    table: Tensor, squares: Tensor, gradient: Tensor, scale: float, rate: float, epsilon: float = _EPSILON
) -> None:
    """Move the rows that the sparse `gradient`, times `scale`, touches. A row may come in it more than once."""
    rows, values = gradient._indices()[0], gradient._values()
    if table.is_cpu and table.dtype == torch.float32:
        _on_cpu(
            table.detach().numpy(), squares.numpy(), rows.contiguous().numpy(), values.numpy(), scale, rate, epsilon
        )
        torch.autograd.graph.increment_version(table)
    else:
        step_rows_anywhere(table, squares, rows, values * scale, rate, epsilon)


def step_rows_anywhere(
    table: Tensor, squares: Tensor, rows: Tensor, values: Tensor, rate: float, epsilon: float = _EPSILON
) -> None:
    """Each row is summed at its first place in sorted order. No shape depends on the data, so no host waits.

    Workers must all get the same bits, or their tables drift apart. On a GPU `index_add_` adds in any order, so it is
    left only the sums in which every term but one is zero; `index_put_` sorts, and adds in a fixed order.
    """
    first = torch.searchsorted(ordered := rows.sort().values, rows)
    sums = torch.zeros_like(values).index_put_((first,), values, accumulate=True)
    squares.index_add_(0, ordered, sums.square().mean(dim=1))
    table.index_add_(0, ordered, sums * (-rate * (squares[ordered] + epsilon).rsqrt())[:, None])


@jit(nogil=True, fastmath={"reassoc", "contract"})
def _on_cpu(
    table: Floats, squares: Floats, rows: Indices, values: Floats, scale: float, rate: float, epsilon: float
) -> None:
    order, width = np.argsort(rows, kind="mergesort"), table.shape[1]
    total = np.zeros(width, np.float32)
    for place, entry in enumerate(order):
        row = rows[entry]
        for column in range(width):
            total[column] += values[entry, column]
        if place + 1 == len(order) or rows[order[place + 1]] != row:
            square = np.float32(0)
            for column in range(width):
                square += total[column] * total[column]
            squares[row] += square * scale * scale / width
            step = np.float32(rate * scale / np.sqrt(squares[row] + epsilon))
            for column in range(width):
                table[row, column] -= step * total[column]
                total[column] = 0
