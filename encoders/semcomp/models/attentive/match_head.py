"""From the features that `WordMatch` gives each word to one logit for the pair."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from semcomp.engine.transfer import to_device
from semcomp.inference.constants import MAPS
from semcomp.models.attentive.word_match import Compared
from semcomp.models.pooling import pool

_FIRST_WEIGHTS = (0.5, 0.0, 3.0, 0.5, 0.0, -0.5, 2.5, 2.0)
"""Of the direct path, so that an untrained head already grades pairs by their words' cosines."""
_FIRST_BIAS = -3.7


class Judged(NamedTuple):
    """The logit of each pair, the direct path's part of that, and the logit of each token's differing."""

    logits: Tensor
    direct: Tensor
    differences: Tensor


class MatchHead(nn.Module):
    """With f_i a word's features, w_i its weight, and zeros past a text's ends:

        v_i = relu(F f_i + f)         y_i = v_i + relu(C [v_{i−1}; v_i; v_{i+1}] + c)
        t = [Σ_i w_i y_i; max_i y_i; Σ_i w_i f_i[:6]]         difference_i = d · y_i + d_0
        logit = o · relu(H [u; overall] + h) + l · [u[−6:]; overall] + l_0

    If it is `symmetric`, u is [|t − t'|; (t + t') / 2], of the two texts. If not, it is the first text's t, and the
    second's words are not read. The last term is a direct path for the aligned words' mean cosines.
    """

    def __init__(self, features: int, size: int, symmetric: bool) -> None:
        super().__init__()
        self.symmetric = symmetric
        self.from_features, self.convolution = nn.Linear(features, size), nn.Linear(3 * size, size)
        self.hidden, self.out = nn.Linear((2 * size + 6) * (1 + symmetric) + 2, size), nn.Linear(size, 1, bias=False)
        self.direct, self.difference = nn.Linear(8, 1), nn.Linear(size, 1) if symmetric else None
        with torch.no_grad():
            self.from_features.weight[:, : 2 * MAPS] *= 3
            self.direct.weight[0], self.direct.bias[0] = torch.tensor(_FIRST_WEIGHTS), _FIRST_BIAS

    def forward(self, compared: Compared) -> Judged:
        lengths = compared.lengths if self.symmetric else np.split(compared.lengths, 2)[0]
        features, shares = compared.features[: lengths.sum()], compared.shares[: lengths.sum()]
        words = self.from_features(features).relu()
        follows = np.ones((len(words), 1), bool)
        follows[np.cumsum(lengths)[:-1]] = False
        joined = to_device(follows[1:], words)
        before, after = pad(words[:-1] * joined, (0, 0, 1, 0)), pad(words[1:] * joined, (0, 0, 0, 1))
        words = (words + self.convolution(torch.cat([before, words, after], dim=1)).relu()).to(features.dtype)
        means, cosines = (pool(part * shares, lengths, "sum") for part in (words, features[:, :6]))
        with torch.autocast(words.device.type, enabled=False):
            texts = torch.cat([means, pool(words, lengths, "max"), cosines], dim=1)
            if self.symmetric:
                first, second = texts.chunk(2)
                texts = torch.cat([(first - second).abs(), (first + second) / 2], dim=1)
            inputs = torch.cat([texts, compared.overall], dim=1)
            direct = self.direct(inputs[:, -8:])[:, 0]
            differences = self.difference(words)[:, 0] if self.difference else words.new_zeros(0)
            return Judged(direct + self.out(self.hidden(inputs).relu())[:, 0], direct, differences)
