"""Linear layers, which are all that a fitted head needs in order to predict."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats = NDArray[np.float32]
Matrix: TypeAlias = Floats | csr_array
Matrices = Mapping[str, Matrix]
"""`vectors`, and perhaps `ngrams` and their first columns, `words`; and of several columns, each `kind:column`."""


def reads_vectors(matrix: str) -> bool:
    """Whether the matrix is the encoder's, and so changes when that is fine-tuned."""
    return matrix.partition(":")[0] == "vectors"


def product(x: Matrix, weight: Floats) -> Floats:
    """A dense one is PyTorch's, for NumPy's threads would go on spinning on the cores that the encoder needs next."""
    return (torch.from_numpy(x) @ torch.from_numpy(weight)).numpy() if isinstance(x, np.ndarray) else x @ weight


class Layer(NamedTuple):
    """weight: [columns, outputs]; bias: [outputs]"""

    weight: Floats
    bias: Floats

    def __call__(self, x: Matrix) -> Floats:
        return product(x, self.weight) + self.bias


class JointLayer(NamedTuple):
    """One layer over several matrices, with a weight for each by its name."""

    weights: Mapping[str, Floats]
    bias: Floats

    def __call__(self, matrices: Matrices) -> Floats:
        parts = [product(matrices[name], weight) for name, weight in self.weights.items()]
        return sum(parts, np.zeros((len(matrices["vectors"]), 1), np.float32)) + self.bias
