"""PyTorch's recurrent layers as ONNX's own operators, which take each sentence's length."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.onnx.ops import symbolic_multi_out

from semcomp.models.encoder import Encoded
from semcomp.models.recurrent.encoder import ChainEncoder

_OPERATORS: dict[str, tuple[str, list[int], dict[str, int]]] = {
    "RNN_TANH": ("RNN", [0], {}),
    "GRU": ("GRU", [1, 0, 2], {"linear_before_reset": 1}),
    "LSTM": ("LSTM", [0, 3, 1, 2], {}),
}
"""For each of PyTorch's modes: the operator, its order of PyTorch's gates, and its attributes."""


class Recurrence(nn.Module):
    """A layer's stand-in for tracing; it cannot be run. `directions` are PyTorch's `all_weights`."""

    def __init__(self, mode: str, directions: Sequence[Sequence[Tensor]]) -> None:
        super().__init__()
        self.operator, gates, extra = _OPERATORS[mode]
        self.shape = len(directions), directions[0][1].shape[1]
        direction = "bidirectional" if len(directions) == 2 else "forward"
        self.attributes: dict[str, Any] = {"hidden_size": self.shape[1], "direction": direction, **extra}
        w, u, b, b_u = (
            torch.stack(weights).detach().unflatten(1, (len(gates), -1))[:, gates].flatten(1, 2)
            for weights in zip(*directions, strict=True)
        )
        self.weights = nn.ParameterList([w, u, torch.cat([b, b_u], dim=1)])

    def run(self, rows: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """From [sentences, length, width]: the states, [sentences, length, directions × size], and the last ones."""
        (count, width, _), (directions, size) = rows.shape, self.shape
        states, last = symbolic_multi_out(
            self.operator,
            [rows.transpose(0, 1), *self.weights, lengths.int()],
            self.attributes,
            dtypes=[rows.dtype] * 2,
            shapes=[[width, directions, count, size], [directions, count, size]],
        )
        return states.permute(2, 0, 1, 3).flatten(2), last.transpose(0, 1).flatten(1)


class Chain(Recurrence):
    """Stands in for the encoder while it is traced."""

    def __init__(self, encoder: ChainEncoder) -> None:
        layer = cast(nn.RNNBase, encoder.layer)
        super().__init__(layer.mode, layer.all_weights)
        self.pooling = encoder.pooling

    def forward(self, words: Tensor, sentences: Any) -> Encoded:
        padded = sentences.lengths
        states, last = self.run(words.view(padded.lengths.shape[0], padded.width, words.shape[1]), padded.lengths)
        states = states.flatten(0, 1)
        return Encoded(self.pooling(states, padded) if self.pooling else last, tokens=states)
