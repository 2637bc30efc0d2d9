"""The match-LSTM."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from semcomp.models.attentive.attention import Additive, Sides, lexical_prior, local_inference
from semcomp.models.attentive.encoder import PairEncoder, WordByWordConfig, pooled
from semcomp.models.encoder import Encoded
from semcomp.models.recurrent.packing import run_chain, scan
from semcomp.sentences import Sentences


class MatchLSTM(PairEncoder):
    """Wang and Jiang (2016). An LSTM reads each word of the hypothesis beside what it matches in the premise.

        y = LSTM(a)        h = LSTM(b)
        r_t = Σ_j softmax_j(w · tanh(K y_j + Q [h_t; m_{t-1}])) y_j        m_t = LSTM'([r_t; h_t], m_{t-1})
        v = m_n

    K is [size, size] and Q is [size, 2 size]. Here one LSTM reads both sentences, and the premise has no null word.
    `enhanced` gives LSTM' r_t − h_t and r_t ∗ h_t as well.
    """

    Config = WordByWordConfig

    def __init__(self, config: WordByWordConfig, width: int) -> None:
        super().__init__(config, size := config.size)
        self.config, self.read, self.attention = config, nn.LSTM(width, size), Additive(size, 2 * size)
        self.match = nn.LSTMCell((4 if config.enhanced else 2) * size, size)

    def _step(self, x: Tensor, state: Sequence[Tensor], premise: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        h, prior = x.tensor_split([self.size], dim=1)
        read, scores = self.attention(torch.cat([h, state[0]], dim=1), *premise, prior=prior)
        m, c = self.match(local_inference(read, h, self.config.enhanced), tuple(state))
        return [m, c], [m, scores]

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        sides = Sides(sentences.lengths, words)
        (y, h), lengths = sides.split(run_chain(self.read, self.dropout(words), sentences)), sides.hypothesis.lengths
        premise = sides.premise.padded(self.attention.keys(y)), sides.premise.mask, sides.premise.padded(y)
        x = torch.cat([h, lexical_prior(sides, self.tokens(words, sentences), self.config.prior)], dim=1)
        m, scores = scan(self._step, x, lengths, [h.new_zeros(len(lengths), self.size)] * 2, premise)
        return self.one_way(pooled(m, lengths, self.config.pooling), sides.hypothesis.padded(scores))
