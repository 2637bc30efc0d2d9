"""The encoder `role-binding` on one padded batch, with its two LSTMs as ONNX's own operator."""

from typing import Any, cast

import torch
from torch import Tensor, nn

from semcomp.integrations.onnx.chains import Recurrence
from semcomp.models.encoder import Encoded
from semcomp.models.recurrent.role_binding import PaddedBiLSTM, RoleBinding


class _Context(Recurrence):
    def forward(self, rows: Tensor, lengths: Tensor) -> Tensor:
        return self.run(rows, lengths)[0]


class PaddedBinding(nn.Module):
    """Stands in for the encoder while it is traced, and takes it over."""

    def __init__(self, encoder: RoleBinding) -> None:
        super().__init__()
        both = cast(PaddedBiLSTM, encoder.context)
        encoder.context = _Context("LSTM", [*both.ahead.all_weights, *both.back.all_weights])
        self.encoder = encoder

    def forward(self, words: Tensor, sentences: Any) -> Encoded:
        encoder, lengths = self.encoder, sentences.lengths.lengths
        words = words.view(lengths.shape[0], sentences.lengths.width, words.shape[1])
        shift, bound, _ = encoder.bind(encoder.project(words), lengths)
        places = torch.arange(words.shape[1])
        shares = (places < lengths[:, None]) * encoder.shares(places, words)
        return Encoded(encoder.joined((shares[..., None] * words).sum(dim=1), shift, bound))
