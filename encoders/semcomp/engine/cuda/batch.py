"""A whole batch on a GPU, in a number of launches that does not depend on the trees."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from semcomp.engine.cell import FusedCell
from semcomp.engine.cuda import passes
from semcomp.engine.cuda.operations import compiled
from semcomp.engine.transfer import to_device
from semcomp.structure.schedule import Schedule
from semcomp.structure.trees import Forest, Indices

MAX_PROGRAMS = 128
"""About the multiprocessors of a large GPU. Beyond this many trees, several share a program and fill its tiles."""

_WARPS = 8
_HALF = torch.bfloat16


class CudaBatch:
    """`tensors` are the words, and then the weight and bias of each of the cell's products."""

    def __init__(
        self, cell: FusedCell, leaf_words: Indices, forest: Forest, tensors: Sequence[Tensor], bfloat16: bool
    ) -> None:
        assert cell.kernels
        self.kernels, self.dtype = cell.kernels, _HALF if bfloat16 else torch.float32
        words, leaf_weight, self.leaf_bias, weight, self.bias, *second = (one.detach().contiguous() for one in tensors)
        # With no second product, the kernels get the first in its place and do not read it.
        self.second_weight, self.second_bias = (second or [weight])[0].to(self.dtype), (second or [self.bias])[-1]
        self.words, self.leaf_weight, self.weight = (tensor.to(self.dtype) for tensor in (words, leaf_weight, weight))
        self.programs = max(1, min(len(forest), MAX_PROGRAMS))
        schedule = Schedule.of(forest, leaf_words, len(words), self.programs)

        arrays = schedule.slots, schedule.children, schedule.levels, schedule.parts
        packed = to_device(np.concatenate([array.ravel() for array in arrays]), words)
        self.slots, *self.schedule = packed.split([array.size for array in arrays])

        self.size, state, parents = cell.size, cell.blocks * cell.size, len(schedule.children)
        self.states = words.new_empty(len(words) + parents, state)
        self.inputs, self.gates = words.new_empty(parents, weight.shape[1]), words.new_empty(parents, len(weight))
        self.seconds = words.new_empty(parents, cell.size) if second else self.gates
        self.widths = cell.size, state, weight.shape[1] // 2, len(weight)

    def _product(self, a: Tensor, b: Tensor) -> Tensor:
        return (a.to(self.dtype) @ b.to(self.dtype)).float()

    def _leaves(self, d_states: Tensor | None) -> None:
        down, words = d_states is not None, len(self.words)
        kernel = compiled(self.kernels.leaf_gradient if down else self.kernels.leaf)
        rows = self.leaf_gates, self.states, d_states if down else self.states
        grid = (-(-words // passes.ROWS.value),)
        passes.leaves[grid](*rows, words, kernel, down, *self.widths[:2], len(self.leaf_weight))

    def _plan(self, *kernels: Callable | None) -> tuple:
        return *self.schedule, len(self.words), *map(compiled, kernels), *self.widths

    def forward(self) -> Tensor:
        with torch.cuda.device_of(self.states):
            self.leaf_gates = self._product(self.words, self.leaf_weight.T).add_(self.leaf_bias)
            self._leaves(None)
            if len(self.gates):
                rows = self.inputs, self.gates, self.states, self.weight.T.contiguous(), self.bias
                second = self.seconds, self.second_weight.T.contiguous(), self.second_bias
                plan = self._plan(self.kernels.compose, self.kernels.close)
                passes.trees_up[(self.programs,)](*rows, *second, *plan, num_warps=_WARPS)
        return self.states[:, : self.size].index_select(0, self.slots)

    def backward(self, d_vectors: Tensor, for_words: bool) -> Tensor | None:
        """The words' gradient, if it is asked for. This uses up what `forward` left."""
        d_states = torch.zeros_like(self.states)
        d_states[:, : self.size].index_add_(0, self.slots, d_vectors)
        with torch.cuda.device_of(self.states):
            if len(self.gates):
                rows = self.gates, self.states, d_states, self.weight, self.seconds, self.second_weight
                plan = self._plan(self.kernels.compose_gradient, self.kernels.close_gradient)
                passes.trees_down[(self.programs,)](*rows, *plan, num_warps=_WARPS)
            self._leaves(d_states)
        return self._product(self.leaf_gates, self.leaf_weight) if for_words else None

    def weight_gradients(self) -> list[Tensor]:
        """After `backward`, those of the other `tensors`."""
        d_leaves = self._product(self.leaf_gates.T, self.words), self.leaf_gates.sum(dim=0)
        gradients = [*d_leaves, self._product(self.gates.T, self.inputs), self.gates.sum(dim=0)]
        if self.kernels.close:
            read = self.states[len(self.words) :, -self.size :]
            gradients += [self._product(self.seconds.T, read), self.seconds.sum(dim=0)]
        return gradients
