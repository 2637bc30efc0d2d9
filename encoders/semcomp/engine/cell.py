"""What a recursive model has to define."""

from abc import ABC, abstractmethod

from torch import Tensor, nn


class Cell(nn.Module, ABC):
    """Makes a leaf's state from its word, and a parent's state from its children's.

    A state is one row of numbers. Its first `size` are the node's vector; a cell keeps whatever else it needs, such
    as a memory, after them. Both methods take any number of rows and treat each row alone.
    """

    size: int

    @abstractmethod
    def leaf(self, words: Tensor) -> Tensor:
        """[n, word width] → [n, state width]"""

    @abstractmethod
    def compose(self, left: Tensor, right: Tensor) -> Tensor:
        """[n, state width] twice → [n, state width]"""
