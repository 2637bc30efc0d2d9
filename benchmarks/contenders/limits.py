"""The matrix products of semcomp's schedule, with nothing between them."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch

from contenders.work import SIZE, WIDTH, Example, Work
from semcomp.engine.cpu import products
from semcomp.engine.cpu.panels import Matrix, panel_count
from semcomp.engine.cpu.passes import GRADIENT_DEPTH
from semcomp.engine.cpu.products import BLOCK_ROWS, Multiplier
from semcomp.engine.cpu.threads import in_parallel
from semcomp.engine.cpu.tiles import PANEL
from semcomp.native.rows import addresses
from semcomp.structure.schedule import Schedule
from semcomp.structure.trees import Forest

_LAYERS = [(3 * SIZE, WIDTH), (5 * SIZE, SIZE), (5 * SIZE, SIZE)]
"""The leaves' weight, and the parents' for the left and for the right child."""
_MOST_ROWS = 1 << 14


def _product_sizes(batch: list[Example], parts: int) -> list[list[list[int]]]:
    """For each part and layer, the rows of its products. A word that is on one side of several parents has one."""
    words, left, right, _ = (np.concatenate(column) for column in zip(*batch, strict=True))
    distinct, leaf_words = np.unique(words, return_inverse=True)
    forest = Forest.from_local(left, right, [len(example.left) for example in batch])
    schedule, sizes = Schedule.of(forest, leaf_words, len(distinct), parts), []
    for part in range(parts):
        levels = schedule.part(part)[0] - len(distinct)
        sizes.append([[len(distinct) // parts]])
        for side in schedule.children.T:
            shared = np.bincount(side[levels[0] : levels[-1]], minlength=1) > 1
            sizes[-1].append([int(shared.sum()), *(int((~shared[side[a:b]]).sum()) for a, b in pairwise(levels))])
    return sizes


def _numbers(*shape: int) -> np.ndarray:
    """On a cache line's boundary, as PyTorch allocates."""
    return torch.rand(shape).numpy()


class NumPyLimit:
    """In NumPy's BLAS, which lays the weights out at every call."""

    def __init__(self, work: Work) -> None:
        self.arrays = [[_numbers(*shape) for shape in ((n, k), (_MOST_ROWS, k), (_MOST_ROWS, n))] for n, k in _LAYERS]
        self.outputs = [[array.copy() for array in layer] for layer in self.arrays]

    def prepare(self, example: Example) -> Example:
        return example

    def plan(self, batch: list[Example]) -> Any:
        return _product_sizes(batch, 1)[0]

    def infer(self, plan: Any) -> None:
        for sizes, (weight, inputs, _), (_, _, gates) in zip(plan, self.arrays, self.outputs, strict=True):
            for rows in sizes:
                np.matmul(inputs[:rows], weight.T, out=gates[:rows])

    def learn(self, plan: Any) -> None:
        self.infer(plan)
        for sizes, (weight, inputs, gates), (d_weight, d_inputs, _) in zip(
            plan, self.arrays, self.outputs, strict=True
        ):
            for rows in sizes:
                np.matmul(gates[:rows], weight, out=d_inputs[:rows])
            np.matmul(gates[: sum(sizes)].T, inputs[: sum(sizes)], out=d_weight)


class Limit:
    """In semcomp's own kernel, on the same threads, with every right-hand matrix laid out beforehand."""

    def __init__(self, work: Work) -> None:
        self.parts, self.memory = torch.get_num_threads(), list[np.ndarray]()
        self.using, self.bias = Multiplier.of(None, _numbers(1, 0)), int(self._rows(5 * SIZE)[0])
        self.matrices = [(self._matrix(k, n), self._matrix(n, k), self._matrix(GRADIENT_DEPTH, k)) for n, k in _LAYERS]
        self.own = [[[self._rows(width) for width in (k, n, k, n)] for n, k in _LAYERS] for _ in range(self.parts)]

    def _matrix(self, depth: int, columns: int) -> Matrix:
        self.memory.append(_numbers(panel_count(columns), depth, PANEL))
        return Matrix(self.memory[-1].ctypes.data, depth, columns)

    def _rows(self, width: int) -> np.ndarray:
        """The same few rows over and over, which stay in the cache."""
        self.memory.append(_numbers(BLOCK_ROWS, -(-width // 16) * 16))
        return addresses(self.memory[-1], _MOST_ROWS, 0)

    def prepare(self, example: Example) -> Example:
        return example

    def plan(self, batch: list[Example]) -> Any:
        return _product_sizes(batch, self.parts)

    def _sweep(self, plan: Any, part: int, down: bool) -> None:
        for sizes, matrices, lists in zip(plan[part], self.matrices, self.own[part], strict=True):
            for rows in filter(None, sizes):
                products.multiply(lists[down][:rows], matrices[down], self.bias, lists[3 - down][:rows], self.using)

    def infer(self, plan: Any) -> None:
        in_parallel(lambda part: self._sweep(plan, part, False), self.parts)

    def learn(self, plan: Any) -> None:
        def work(part: int) -> None:
            self._sweep(plan, part, False)
            self._sweep(plan, part, True)
            for sizes, (up, _, inputs), (_, gates, out, _) in zip(
                plan[part], self.matrices, self.own[part], strict=True
            ):
                for first in range(0, sum(sizes), GRADIENT_DEPTH):
                    block = inputs._replace(depth=min(GRADIENT_DEPTH, sum(sizes) - first))
                    for row in range(0, up.columns, BLOCK_ROWS):
                        rows = out[: min(BLOCK_ROWS, up.columns - row)]
                        products.add_transposed_product(gates[: block.depth], row, block, self.bias, rows, self.using)

        in_parallel(work, self.parts)
