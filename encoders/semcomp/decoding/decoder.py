"""The recurrent decoder."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from semcomp.config import Config
from semcomp.decoding.vocabulary import UNKNOWN, TargetIds, Vocabulary
from semcomp.embeddings.embedding import TokenEmbedding
from semcomp.engine.transfer import select_rows, to_device
from semcomp.models.attentive.attention import Layout, attend
from semcomp.models.dropout import Dropout
from semcomp.models.recurrent.packing import scan
from semcomp.models.recurrent.steps import gru_step, lstm_step
from semcomp.structure.trees import Indices


class DecoderConfig(Config):
    size: int = Field(256, ge=4, description="The dimensions of the decoder's state.")
    cell: Literal["gru", "lstm"] = Field("gru", description="The recurrent cell.")
    vocabulary: int = Field(10_000, ge=1, description="How many of the commonest words it can write.")
    longest: int = Field(100, ge=2, description="Of a longer sentence, only so many tokens are learned and scored.")
    dropout: float = Field(0.0, ge=0, lt=1, description="On the softmax's input.")
    word_dropout: float = Field(0.0, ge=0, lt=1, description="In training, the chance of reading a word as unknown.")
    autoregressive: bool = Field(True, description="If not, it reads every word as unknown, at all times.")


class Attention(NamedTuple):
    when: Literal["early", "late"]
    score: Literal["dot", "mlp"]
    width: int


class EncoderOutput(NamedTuple):
    """A code for each sentence, perhaps of width 0; and for attention, the source's states and their lengths."""

    codes: Tensor
    states: Tensor | None = None
    lengths: Indices | None = None


class Decoder(nn.Module):
    """A GRU or an LSTM that is conditioned on a code v at every step (Kiros et al. 2015).

        h_0 = tanh(S v + s)        h_t = cell(W x_t + C v + b, U h_{t-1} + b')        x_t = the word before, as a vector

    With attention over the source's states y, a_t = Σ_j softmax_j(e_j) y_j for a query q, where e_j is
    (K y_j) · (Q q) / √size or w · tanh(K y_j + Q q):

        early:  q = [h_{t-1}; x_t], and the cell's input gains A a_t (Bahdanau et al. 2015)
        late:   q = h_t, and the output is tanh(A [h_t; a_t] + a) in place of h_t (Luong et al. 2015)

    The word vectors are the model's own; the start and the unknown word each add a learned one.
    """

    def __init__(self, config: DecoderConfig, width: int, code: int, attention: Attention | None = None) -> None:
        super().__init__()
        self.config, self.attention, size = config, attention, config.size
        self.gates = gates = size * (3 if config.cell == "gru" else 4)
        self.marks = nn.Parameter(torch.randn(2, width) * 0.1)
        self.from_word, self.from_state = nn.Linear(width, gates), nn.Linear(size, gates)
        self.start = nn.Linear(code, size) if code else None
        self.from_code = nn.Linear(code, gates, False) if code else None
        self.dropout = Dropout(config.dropout)
        if attention:
            early = attention.when == "early"
            self.keys = nn.Linear(attention.width, size, False)
            self.query = nn.Linear(size + width if early else size, size, False)
            self.score = nn.Linear(size, 1, False) if attention.score == "mlp" else None
            self.take = nn.Linear(attention.width, gates, False) if early else nn.Linear(size + attention.width, size)

    def inputs(self, words: TokenEmbedding, vocabulary: Vocabulary, ids: Indices) -> Tensor:
        """W x + b for each id, followed under early attention by x itself. Each distinct word is computed once."""
        hidden = np.full(len(ids), not self.config.autoregressive)
        if self.training and self.config.word_dropout:
            hidden |= torch.rand(len(ids)).numpy() < self.config.word_dropout
        distinct, where = np.unique(np.where(hidden, np.minimum(ids, UNKNOWN), ids), return_inverse=True)
        marked = int((distinct <= UNKNOWN).sum())
        x = self.marks[to_device(distinct[:marked], self.marks)]
        if marked < len(distinct):
            x = torch.cat([x, words([vocabulary.words[one] for one in distinct[marked:]])])
        early = self.attention and self.attention.when == "early"
        rows = torch.cat([self.from_word(x), x], dim=1) if early else self.from_word(x)
        return select_rows(rows, where)

    def begin(self, given: EncoderOutput) -> tuple[list[Tensor], list[Tensor]]:
        """The first state, and what stays the same at each step. Every tensor has a row for each sentence."""
        codes = given.codes
        if self.start and self.from_code:
            h, fixed = self.start(codes).tanh(), [self.from_code(codes)]
        else:
            h, fixed = codes.new_zeros(len(codes), self.config.size), [codes.new_zeros(len(codes), 1)]
        if self.attention and given.states is not None and given.lengths is not None:
            layout = Layout(given.lengths, codes)
            fixed += [layout.padded(self.keys(given.states)), layout.mask, layout.padded(given.states)]
        return [h] if self.config.cell == "gru" else [h, torch.zeros_like(h)], fixed

    def _attend(self, query: Tensor, keys: Tensor, mask: Tensor, values: Tensor) -> Tensor:
        query = self.query(query)[:, None]
        scores = self.score((keys + query).tanh()).mT if self.score else query @ keys.mT / self.config.size**0.5
        return attend(scores, mask, values)[:, 0]

    def step(self, x: Tensor, state: Sequence[Tensor], fixed: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """The next state, and the softmax's input."""
        (code, *source), when = fixed, self.attention and self.attention.when
        if when == "early":
            x, word = x.tensor_split([self.gates], dim=1)
            x = x + self.take(self._attend(torch.cat([state[0], word], dim=1), *source))
        cell = gru_step if self.config.cell == "gru" else lstm_step
        h = (state := cell(x + code, self.from_state(state[0]), state))[0]
        return state, [self.take(torch.cat([h, self._attend(h, *source)], dim=1)).tanh() if when == "late" else h]

    def forward(
        self, words: TokenEmbedding, vocabulary: Vocabulary, targets: TargetIds, given: EncoderOutput
    ) -> Tensor:
        """The softmax's input at each of the targets' places."""
        rows = self.inputs(words, vocabulary, targets.reads)
        return self.dropout(scan(self.step, rows, targets.lengths, *self.begin(given))[0].float())
