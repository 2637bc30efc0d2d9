"""What a recursive model has to define."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

from torch import Tensor, nn


class Cell(nn.Module, ABC):
    """Makes a leaf's state from its word, and a parent's state from its children's.

    A state is one row. Its first `size` dimensions are the node's vector; a cell keeps whatever else it needs, such
    as a memory, after them. Both methods take any number of rows and treat each row alone.
    """

    size: int

    @abstractmethod
    def leaf(self, words: Tensor) -> Tensor:
        """[n, word width] → [n, state width]"""

    @abstractmethod
    def compose(self, left: Tensor, right: Tensor) -> Tensor:
        """[n, state width] twice → [n, state width]"""


class Kernels(NamedTuple):
    """What a fused cell does after its matrix products, for some columns `at` of each block of a row.

    Each is written once, in the operations of `semcomp.engine.kernel`, and compiled for the CPU and for CUDA.

    leaf(gates, state, at)
    compose(gates, left, right, state, at)
        Put the state, from the output of the product.
    leaf_gradient(gates, state, d_state, at)
    compose_gradient(gates, left, right, state, d_state, d_left, d_right, at)
        Overwrite `gates` with the gradient of the product's output, and add to `d_left` and `d_right` whatever
        reaches the children other than through the product.

    A cell whose parents take a second product, of the last block of the state that `compose` put, has two more:

    close(gates, second, state, at)
        Finish the state, with that product's output in `second`.
    close_gradient(gates, second, state, d_state, at)
        Overwrite `second` with its gradient, and add to `d_state` what reaches the blocks that `compose` put.
    """

    leaf: Callable[..., None]
    compose: Callable[..., None]
    leaf_gradient: Callable[..., None]
    compose_gradient: Callable[..., None]
    close: Callable[..., None] | None = None
    close_gradient: Callable[..., None] | None = None


class FusedCell(Cell):
    """A cell whose leaf and parent are each one linear layer and then `kernels`, which must agree with its methods.

    A state is `blocks` blocks of `size` dimensions. `from_children` reads the start of the left child's state beside
    that of the right's: as much of each as half its width.
    """

    kernels: ClassVar[Kernels | None]
    blocks: ClassVar[int]
    from_word: nn.Linear
    from_children: nn.Linear

    def products(self) -> list[tuple[Tensor, Tensor]]:
        """The weight and bias for the leaves, for the parents, and for their second product if they take one.

        A cell may build these from weights of other shapes; the gradients find their way back.
        """
        return [(layer.weight, layer.bias) for layer in (self.from_word, self.from_children)]

    def __init_subclass__(cls) -> None:
        """A subclass that changes the equations does not inherit the kernels for the old ones."""
        if "kernels" not in vars(cls) and vars(cls).keys() & {"leaf", "compose"}:
            cls.kernels = None
