"""The tree-based convolutional network."""

import torch
from pydantic import Field
from torch import Tensor, nn

from semcomp.config import Config
from semcomp.engine import Cell
from semcomp.models.recursive.encoder import RecursiveEncoder
from semcomp.models.recursive.rvnn import near_the_mean


class TreeCNNConfig(Config):
    size: int = Field(300, ge=1, description="The number of filters.")
    nodes: int = Field(300, ge=1, description="The width of the nodes' vectors, which the filters read.")
    dropout: float = Field(0.0, ge=0, lt=1, description="On the word vectors.")


class WindowCell(Cell):
    """A state is [the maximum of y over the subtree; p]."""

    def __init__(self, width: int, size: int, nodes: int) -> None:
        super().__init__()
        self.size, self.from_word, self.from_children = size, nn.Linear(width, nodes), near_the_mean(nodes)
        self.on_word, self.on_family = nn.Linear(width, size), nn.Linear(3 * nodes, size)

    def leaf(self, words: Tensor) -> Tensor:
        return torch.cat([self.on_word(words).relu(), self.from_word(words).tanh()], dim=1)

    def compose(self, left: Tensor, right: Tensor) -> Tensor:
        (y_l, p_l), (y_r, p_r) = (state.split([self.size, state.shape[1] - self.size], 1) for state in (left, right))
        p = self.from_children(children := torch.cat([p_l, p_r], dim=1)).tanh()
        # The leaves' maxima are not negative, so this one needs no ReLU.
        return torch.cat([self.on_family(torch.cat([p, children], dim=1)).maximum(y_l.maximum(y_r)), p], dim=1)


class TreeCNN(RecursiveEncoder):
    """Mou et al. (2015; 2016): filters read each node with its children, and the maximum over the tree is kept.

        leaf:    p = tanh(L x + b)                 y = ReLU(F x + f)
        parent:  p = tanh(W [p_l; p_r] + b')       y = ReLU(G [p; p_l; p_r] + g)

    F is [size, width] and G is [size, 3 nodes]. The paper on inference has dependency trees, with a filter for each
    kind of link. These are constituency trees, whose inner nodes get their p from a recursive network, as in the
    earlier paper; here that learns along with the filters.
    """

    Config = TreeCNNConfig

    def __init__(self, config: TreeCNNConfig, width: int) -> None:
        super().__init__(WindowCell(width, config.size, config.nodes), config.dropout)
