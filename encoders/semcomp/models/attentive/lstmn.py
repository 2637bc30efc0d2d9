"""The long short-term memory-network, with deep attention fusion."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn

from semcomp.models.attentive.attention import Additive, Layout, Sides, lexical_prior, local_inference
from semcomp.models.attentive.encoder import PairEncoder, WordByWordConfig, pooled
from semcomp.models.encoder import Encoded
from semcomp.models.recurrent.packing import scan
from semcomp.sentences import Sentences


class LSTMNConfig(WordByWordConfig):
    pooling: Literal["last", "mean", "max"] = "mean"


class LSTMN(PairEncoder):
    """Cheng, Dong and Lapata (2016). An LSTM that keeps all its states on a tape, and attends to them for its last.

        [h̃_t; c̃_t] = Σ_{i<t} softmax_i(w · tanh(K h_i + Q [x_t; h̃_{t-1}])) [h_i; c_i]
        [i; f; u; o] = W [x_t; h̃_t] + b        c_t = σ(f) c̃_t + σ(i) tanh(u)        h_t = σ(o) tanh(c_t)

    The hypothesis also attends to the premise's tape [γ; α], and lets it into its memory:

        [γ̃_t; α̃_t] = Σ_j softmax_j(w' · tanh(K' γ_j + Q' [x_t; γ̃_{t-1}])) [γ_j; α_j]
        c_t gains σ(R [x_t; γ̃_t] + r) α̃_t

    Q, Q' and R are [size, width + size]. A sentence's vector is the mean of its h. Here the two share K, Q and W.
    With `enhanced`, the hypothesis pools h_t + ReLU(F [h_t; γ̃_t; h_t − γ̃_t; h_t ∗ γ̃_t] + f).
    """

    Config = LSTMNConfig

    def __init__(self, config: LSTMNConfig, width: int) -> None:
        super().__init__(config, size := config.size)
        self.within, self.between = Additive(size, width + size), Additive(size, width + size)
        self.gates, self.fuse = nn.Linear(width + size, 4 * size), nn.Linear(width + size, size)
        self.config, self.infer = config, nn.Linear(4 * size, size) if config.enhanced else None

    def _step(self, x: Tensor, state: Sequence[Tensor], premise: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        keys, tape, summary, other = state
        x, prior = x.tensor_split([self.fuse.in_features - self.size], dim=1)
        mask = torch.ones(tape.shape[:2], dtype=torch.bool, device=x.device)
        summary, memory = self.within(torch.cat([x, summary], dim=1), keys, mask, tape)[0].chunk(2, dim=1)
        i, f, u, o = self.gates(torch.cat([x, summary], dim=1)).chunk(4, dim=1)
        c, scores = f.sigmoid() * memory + i.sigmoid() * u.tanh(), x[:, :0]
        if premise:
            read, scores = self.between(torch.cat([x, other], dim=1), *premise, prior=prior)
            other, memory = read.chunk(2, dim=1)
            c = c + self.fuse(torch.cat([x, other], dim=1)).sigmoid() * memory
        written = torch.cat([h := o.sigmoid() * c.tanh(), c], dim=1).float()
        keys = torch.cat([keys, self.within.keys(h).float()[:, None]], dim=1)
        tape = torch.cat([tape, written[:, None]], dim=1)
        return [keys, tape, summary, other], [written, other, scores]

    def _read(self, rows: Tensor, layout: Layout, premise: Sequence[Tensor] = ()) -> list[Tensor]:
        count, size = len(layout.lengths), self.size
        start = [rows.new_zeros(count, 0, size), rows.new_zeros(count, 0, 2 * size), *[rows.new_zeros(count, size)] * 2]
        return scan(self._step, rows, layout.lengths, start, premise)

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        sides = Sides(sentences.lengths, words)
        a, b = sides.split(self.tokens(self.dropout(words), sentences))
        tape, layout = self._read(a, sides.premise)[0], sides.premise
        premise = layout.padded(self.between.keys(tape[:, : self.size])), layout.mask, layout.padded(tape)
        b = torch.cat([b, lexical_prior(sides, self.tokens(words, sentences), self.config.prior)], dim=1)
        second, read, scores = self._read(b, sides.hypothesis, premise)
        h = second[:, : self.size]
        if self.infer:
            h = h + self.infer(local_inference(h, read)).relu()
        vectors = pooled(torch.cat([tape[:, : self.size], h]), sentences.lengths, self.config.pooling)
        return Encoded(vectors, scores=sides.hypothesis.padded(scores))
