"""PyTorch's recurrent layers as ONNX's own operators, which take each sentence's length."""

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


class Chain(nn.Module):
    """Stands in for the encoder while it is traced, and cannot be run."""

    def __init__(self, encoder: ChainEncoder) -> None:
        super().__init__()
        layer = cast(nn.RNNBase, encoder.layer)
        self.operator, gates, own = _OPERATORS[layer.mode]
        direction = "bidirectional" if layer.bidirectional else "forward"
        self.attributes: dict[str, Any] = {"hidden_size": layer.hidden_size, "direction": direction, **own}
        self.pooling, self.shape = encoder.pooling, (encoder.directions, layer.hidden_size)
        w, u, b, b_u = (
            torch.stack(directions).detach().unflatten(1, (len(gates), -1))[:, gates].flatten(1, 2)
            for directions in zip(*layer.all_weights, strict=True)
        )
        self.weights = nn.ParameterList([w, u, torch.cat([b, b_u], dim=1)])

    def forward(self, words: Tensor, sentences: Any) -> Encoded:
        padded, (directions, size) = sentences.lengths, self.shape
        count = padded.lengths.shape[0]
        steps = words.view(count, padded.width, words.shape[1]).transpose(0, 1)
        states, last = symbolic_multi_out(
            self.operator,
            [steps, *self.weights, padded.lengths.int()],
            self.attributes,
            dtypes=[words.dtype] * 2,
            shapes=[[padded.width, directions, count, size], [directions, count, size]],
        )
        states = states.permute(2, 0, 1, 3).reshape(-1, directions * size)
        return Encoded(self.pooling(states, padded) if self.pooling else last.transpose(0, 1).flatten(1), tokens=states)
