"""Conditional LSTMs with word-by-word attention."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from semcomp.models.attentive.attention import Additive, Sides, lexical_prior, local_inference
from semcomp.models.attentive.encoder import PairEncoder, WordByWordConfig, pooled
from semcomp.models.encoder import Encoded
from semcomp.models.recurrent.packing import run_rows, scan
from semcomp.sentences import Sentences


class LSTMAttention(PairEncoder):
    """Rocktäschel et al. (2015). A second LSTM reads the hypothesis, starting from the first's last memory.

        y = LSTM(L a)        h = LSTM'(L b)
        r_t = Σ_j softmax_j(w · tanh(K y_j + Q [h_t; r_{t-1}])) y_j + tanh(T r_{t-1})        v = tanh(O [r_n; h_n])

    L is [size, width], K and T are [size, size], and Q and O are [size, 2 size]. There is no delimiter word.
    The two LSTMs start equal, so that the same words give similar states from the first step. With `enhanced`,
    r_t takes ReLU(F [h_t; z; h_t − z; h_t ∗ z] + f) in place of the weighed sum z.
    """

    Config = WordByWordConfig

    def __init__(self, config: WordByWordConfig, width: int) -> None:
        super().__init__(config, size := config.size)
        self.project, self.premise, self.hypothesis = nn.Linear(width, size), nn.LSTM(size, size), nn.LSTM(size, size)
        self.hypothesis.load_state_dict(self.premise.state_dict())
        self.attention, self.carry = Additive(size, 2 * size), nn.Linear(size, size, bias=False)
        self.config, self.output = config, nn.Linear(2 * size, size, bias=False)
        self.infer = nn.Linear(4 * size, size) if config.enhanced else None

    def _step(self, x: Tensor, state: Sequence[Tensor], premise: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        h, prior = x.tensor_split([self.size], dim=1)
        read, scores = self.attention(torch.cat([h, *state], dim=1), *premise, prior=prior)
        if self.infer:
            read = self.infer(local_inference(h, read)).relu()
        return [r := read + self.carry(state[0]).tanh()], [r, scores]

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        sides = Sides(sentences.lengths, words)
        a, b = sides.split(self.tokens(self.project(self.dropout(words)), sentences))
        lengths = sides.hypothesis.lengths
        y, (_, memory) = run_rows(self.premise, a, sides.premise.lengths)
        h = run_rows(self.hypothesis, b, lengths, (torch.zeros_like(memory), memory))[0]
        premise = sides.premise.padded(self.attention.keys(y)), sides.premise.mask, sides.premise.padded(y)
        x = torch.cat([h, lexical_prior(sides, self.tokens(words, sentences), self.config.prior)], dim=1)
        r, scores = scan(self._step, x, lengths, [h.new_zeros(len(lengths), self.size)], premise)
        verdicts = self.output(pooled(torch.cat([r, h], dim=1), lengths, self.config.pooling)).tanh()
        return self.one_way(verdicts, sides.hypothesis.padded(scores))
