"""The re-read LSTM."""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from semcomp.models.attentive.attention import Additive, Sides, lexical_prior, local_inference
from semcomp.models.attentive.encoder import PairEncoder, WordByWordConfig, pooled
from semcomp.models.encoder import Encoded
from semcomp.models.recurrent.packing import run_rows, scan
from semcomp.sentences import Sentences


class RereadConfig(WordByWordConfig):
    size: int = Field(300, ge=2, multiple_of=2)
    pooling: Literal["last", "mean", "max"] = "mean"


class RereadLSTM(PairEncoder):
    """Sha et al. (2016). At each word of the hypothesis the premise is read again, in the light of what was understood.

        y = BiLSTM(a)        m_t = Σ_j softmax_j(w · tanh(K y_j + Q [m_{t-1}; c_{t-1}])) y_j
        [i; f; u; o] = W b_t + U [h_{t-1}; m_t] + bias        c_t = σ(f) c_{t-1} + σ(i) tanh(u)
        h_t = σ(o) (tanh(c_t) + tanh(m_t))        v = the mean of h

    y_j is [size], Q is [size, 2 size] and U is [4 size, 2 size]. The paper's own equations were not at hand. Chosen
    here: the gates see m_t, the hypothesis is read in one direction, and each direction over the premise has size / 2.
    With `enhanced`, the premise's BiLSTM reads the hypothesis too, and b_t is [its state x; m_t; x − m_t; x ∗ m_t].
    """

    Config = RereadConfig

    def __init__(self, config: RereadConfig, width: int) -> None:
        super().__init__(config, size := config.size)
        self.premise, self.attention = nn.LSTM(width, size // 2, bidirectional=True), Additive(size, 2 * size)
        self.config, self.from_word = config, nn.Linear(4 * size if config.enhanced else width, 4 * size)
        self.from_state = nn.Linear(2 * size, 4 * size, bias=False)

    def _step(self, x: Tensor, state: Sequence[Tensor], premise: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        h, m, c = state
        x, prior = x.tensor_split([-premise[1].shape[1]], dim=1)
        m, scores = self.attention(torch.cat([m, c], dim=1), *premise, prior=prior)
        if self.config.enhanced:
            x = self.from_word(local_inference(x, m))
        i, f, u, o = (x + self.from_state(torch.cat([h, m], dim=1))).chunk(4, dim=1)
        c = f.sigmoid() * c + i.sigmoid() * u.tanh()
        return [h := o.sigmoid() * (c.tanh() + m.tanh()), m, c], [h, scores]

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        sides = Sides(sentences.lengths, words)
        rows, lengths = self.tokens(self.dropout(words), sentences), sides.hypothesis.lengths
        if self.config.enhanced:
            y, x = sides.split(run_rows(self.premise, rows, sentences.lengths)[0])
        else:
            a, b = sides.split(rows)
            y, x = run_rows(self.premise, a, sides.premise.lengths)[0], self.from_word(b)
        x = torch.cat([x, lexical_prior(sides, self.tokens(words, sentences), self.config.prior)], dim=1)
        premise = sides.premise.padded(self.attention.keys(y)), sides.premise.mask, sides.premise.padded(y)
        h, scores = scan(self._step, x, lengths, [x.new_zeros(len(lengths), self.size)] * 3, premise)
        return self.one_way(pooled(h, lengths, self.config.pooling), sides.hypothesis.padded(scores))
