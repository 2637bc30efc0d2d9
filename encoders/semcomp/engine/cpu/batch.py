"""A whole batch on the CPU. Each thread takes whole trees, so threads wait for each other only between stages."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from semcomp.engine.cell import FusedCell
from semcomp.engine.cpu import passes
from semcomp.engine.cpu.gates import row_kernel
from semcomp.engine.cpu.panels import Matrix, lay_out, lay_out_transposed, panel_count, panel_depth
from semcomp.engine.cpu.passes import GRADIENT_DEPTH, Parents, Product
from semcomp.engine.cpu.processor import bfloat16_products, onednn
from semcomp.engine.cpu.products import BLOCK_ROWS, Multiplier
from semcomp.engine.cpu.terms import Terms, count_uses, plan_terms
from semcomp.engine.cpu.threads import in_parallel
from semcomp.engine.cpu.tiles import PANEL
from semcomp.engine.cpu.workspace import Workspace
from semcomp.native.rows import Addresses, addresses
from semcomp.structure.schedule import Schedule
from semcomp.structure.trees import Forest, Indices

_WORK_PER_THREAD = 4_000_000
"""With fewer multiplications than this to do, another thread costs more than it saves."""

_LINE = 16
"""The floats in a cache line."""
_NONE = np.empty(0, np.int64)
_LEAVES, _PARENTS = slice(1), slice(1, None)
"""Of the factors. Each is laid out just before the stage that reads it, and is then still in the cache."""


def _lines(count: int) -> int:
    return -(-count // _LINE) * _LINE


class _Factor(NamedTuple):
    """What one list of rows is multiplied by: `width` columns of a product's weight, from `column` on."""

    product: int
    column: int
    width: int
    gates: int


class CpuBatch:
    """`tensors` are the words, and then the weight and bias of each of the cell's products.

    Unless it is `learning`, there is no `backward`, and each block of gates takes the place of the one before.
    """

    def __init__(
        self,
        cell: FusedCell,
        leaf_words: Indices,
        forest: Forest,
        tensors: Sequence[Tensor],
        bfloat16: bool,
        learning: bool = True,
    ) -> None:
        assert cell.kernels
        self.words, *rest = (tensor.detach().contiguous() for tensor in tensors)
        self.weights, self.biases, self.kernels, self.size = rest[0::2], rest[1::2], cell.kernels, cell.size
        (leaf_gates, width), (gates, both), *second = (weight.shape for weight in self.weights)
        self.factors = [_Factor(0, 0, width, leaf_gates), *(_Factor(1, c, both // 2, gates) for c in (0, both // 2))]
        self.factors += [_Factor(2, 0, shape[1], shape[0]) for shape in second]
        self.parts = max(1, min(torch.get_num_threads(), len(forest.left) * gates * both // _WORK_PER_THREAD))

        words, self.learning = len(self.words), learning
        schedule = self.schedule = Schedule.of(forest, leaf_words, words, self.parts)
        bounds = schedule.levels[schedule.parts[:, 0]] - words
        uses, shared = count_uses(schedule.children, bounds, words)
        products = bfloat16_products() if bfloat16 else None
        self.paired, state = products is not None, cell.blocks * cell.size
        space = self.space = Workspace(self._shapes(state, shared, products))
        self.using = [Multiplier.of(products, space["room", part]) for part in range(self.parts)]
        self.states, self.d_nodes, self.zeros = space["states"], space["d nodes"], space.address("zeros")
        space["zeros"].fill(0)

        word_bounds, parent_bounds = [words * part // self.parts for part in range(self.parts + 1)], bounds.tolist()
        self.leaf_rows = addresses(self.words.numpy(), words, 0), self._gate_rows(0, word_bounds)
        self.gates = self._gate_rows(1, parent_bounds)
        plan = schedule.children, schedule.families, bounds, uses, self.states, self.d_nodes, self.gates
        self.terms = tuple(
            Terms(table[0, :count], table[1, :count], table[2, :count], table[3], table[4], parts)
            for table, parts, count in zip(*plan_terms(*plan, space["shared"]), strict=True)
        )
        self.second_rows = _NONE, _NONE, _NONE
        if second:
            read, d_read = (addresses(rows, len(rows), state - cell.size) for rows in (self.states, self.d_nodes))
            d_read = d_read[schedule.families[:, 0]] if learning else _NONE
            self.second_rows = read[words:], self._gate_rows(2, parent_bounds), d_read

    def _shapes(self, state: int, shared: int, products: str | None) -> dict[Hashable, tuple[int, ...]]:
        words, parents, learning = len(self.words), len(self.schedule.children), self.learning
        longest = max(GRADIENT_DEPTH, *(max(factor.width, factor.gates) for factor in self.factors))
        shapes: dict[Hashable, tuple[int, ...]] = {"zeros": (longest,), "states": (words + parents, _lines(state))}
        shapes["shared"] = (shared, _lines(self.factors[1].gates))
        for index, factor in enumerate(self.factors):
            up = panel_count(factor.gates) * panel_depth(factor.width, self.paired)
            down = panel_count(factor.width) * panel_depth(factor.gates, self.paired)
            shapes["panels", index] = (max(up, down * learning), PANEL)
        for part in range(self.parts):
            shapes["room", part] = Multiplier.room(longest, products)
        for product, weight in enumerate(self.weights):
            rows = (parents if product else words) if learning else self.parts * BLOCK_ROWS
            shapes["gates", product] = (rows, _lines(len(weight)))
        shapes["d nodes"] = (len(self.schedule.slots) * learning, _lines(state))
        if learning:
            shapes["d leaves"] = (words, _lines(state))
            widest = panel_count(max(factor.width for factor in self.factors))
            shapes |= {("inputs", part): (widest, GRADIENT_DEPTH, PANEL) for part in range(self.parts)}
        return shapes

    def _gate_rows(self, product: int, bounds: list[int]) -> Addresses:
        gates = self.space["gates", product]
        if self.learning or self.parts == 1:
            return addresses(gates, bounds[-1], 0)
        blocks = gates.reshape(self.parts, BLOCK_ROWS, -1)
        return np.concatenate([addresses(block, bounds[i + 1] - bounds[i], 0) for i, block in enumerate(blocks)])

    def _share(self, count: int, part: int) -> tuple[int, int]:
        return count * part // self.parts, count * (part + 1) // self.parts

    def _run(self, *stages: Callable[[int], None]) -> None:
        # PyTorch would throw, and compiled code cannot pass an exception on.
        if self.using[0].library.multiply and not onednn():
            raise RuntimeError("oneDNN was turned off between a batch's forward and backward passes.")
        for stage in stages:
            in_parallel(stage, self.parts)

    def _layers(
        self, matrices: list[Matrix], d_words: Addresses, *kernels: Callable | None
    ) -> tuple[Product, Parents, Product]:
        """The leaves' product, the parents', and the parents' second, which has no kernel if there is none."""
        leaf, compose, close = (row_kernel(kernel).address if kernel else 0 for kernel in kernels)
        biases, sides = [bias.data_ptr() for bias in self.biases], (matrices[1], matrices[2])
        return (
            Product(*self.leaf_rows, d_words, matrices[0], biases[0], leaf, self.size),
            Parents((self.terms[0], self.terms[1]), sides, self.gates, biases[1], compose, self.size),
            Product(*self.second_rows, matrices[-1], biases[-1], close, self.size),
        )

    def forward(self) -> Tensor:
        kernels, schedule, states = self.kernels, self.schedule, self.states
        matrices = [Matrix(self.space.address(("panels", i)), f.width, f.gates) for i, f in enumerate(self.factors)]
        leaves, parents, second = self._layers(matrices, _NONE, kernels.leaf, kernels.compose, kernels.close)
        vectors = np.empty((len(schedule.slots), self.size), np.float32)

        def lay_out_weights(part: int, which: slice = _LEAVES) -> None:
            room = self.space.address(("room", part))
            for factor, matrix in zip(self.factors[which], matrices[which], strict=True):
                weight, panels = self.weights[factor.product], self._share(panel_count(factor.gates), part)
                columns = weight.data_ptr() + 4 * factor.column, 4 * weight.shape[1]
                lay_out_transposed(*columns, matrix, *panels, self.paired, room)

        def words_up(part: int) -> None:
            passes.leaves_up(leaves, states, *self._share(len(self.words), part), self.using[part])
            lay_out_weights(part, _PARENTS)

        def trees_up(part: int) -> None:
            levels, nodes = schedule.part(part)
            passes.trees_up(parents, second, states, schedule.children, levels, part, self.zeros, self.using[part])
            passes.gather_vectors(states, schedule.slots[nodes], vectors[nodes])

        self._run(lay_out_weights, words_up, trees_up)
        return torch.from_numpy(vectors)

    def _factor_rows(self, weights: Sequence[Tensor]) -> list[Addresses]:
        return [addresses(weights[factor.product].numpy(), factor.gates, factor.column) for factor in self.factors]

    def backward(self, d_vectors: Tensor, for_words: bool) -> Tensor | None:
        """The words' gradient, if it is asked for. This uses up what `forward` left."""
        kernels, schedule, space, states, d_nodes = self.kernels, self.schedule, self.space, self.states, self.d_nodes
        matrices = [Matrix(space.address(("panels", i)), f.gates, f.width) for i, f in enumerate(self.factors)]
        d_words = np.empty((len(self.words) * for_words, self.words.shape[1]), np.float32)
        gradients = kernels.leaf_gradient, kernels.compose_gradient, kernels.close_gradient
        leaves, parents, second = self._layers(matrices, addresses(d_words, len(d_words), 0), *gradients)
        seeds, weight_rows = d_vectors.contiguous().numpy(), self._factor_rows(self.weights)

        def lay_out_weights(part: int, which: slice = _PARENTS) -> None:
            for rows, matrix in zip(weight_rows[which], matrices[which], strict=True):
                lay_out(rows, matrix, *self._share(panel_count(matrix.columns), part), self.paired)

        def trees_down(part: int) -> None:
            levels, nodes = schedule.part(part)
            passes.seed_gradients(seeds[nodes], d_nodes[nodes])
            plan = schedule.children, levels, part, schedule.families
            passes.trees_down(parents, second, states, *plan, d_nodes, self.using[part])
            if for_words:
                lay_out_weights(part, _LEAVES)

        def words_down(part: int) -> None:
            rows, d_leaves = self._share(len(self.words), part), space["d leaves"]
            passes.leaves_down(leaves, states, *rows, schedule.slots, d_nodes, d_leaves, self.zeros, self.using[part])

        self._run(lay_out_weights, trees_down, words_down)
        return torch.from_numpy(d_words) if for_words else None

    def weight_gradients(self) -> list[Tensor]:
        """After `backward`, those of the other `tensors`."""
        d_weights, d_biases = ([torch.empty_like(one) for one in group] for group in (self.weights, self.biases))
        lists = [self.leaf_rows, *self.terms, self.second_rows]
        work = list(zip(self.factors, lists, self._factor_rows(d_weights), strict=False))

        def weights_down(part: int) -> None:
            scratch = self.space.address(("inputs", part)), self.zeros, self.using[part]
            for factor, rows, d_rows in work:
                # Each parent is in one left term, so those give the bias its whole gradient.
                d_bias = 0 if factor.column else d_biases[factor.product].data_ptr()
                share = self._share(factor.gates, part)
                passes.weight_gradients(rows[0], rows[1], *share, d_rows, factor.width, d_bias, *scratch)

        self._run(weights_down)
        return [gradient for pair in zip(d_weights, d_biases, strict=True) for gradient in pair]
