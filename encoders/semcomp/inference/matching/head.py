"""`MatchHead`, whose docstring has the equations."""

from collections.abc import Mapping

import numpy as np

from semcomp.inference.compiled.quantized import QuantizedLinear
from semcomp.inference.constants import MAPS
from semcomp.inference.matching.word_match import Compared
from semcomp.native.lanes import LANES, get, maximum, put
from semcomp.native.rows import Floats, floats, kernel, row, total, zeros
from semcomp.structure.trees import Indices

_WEIGHT, _COSINES = 2 * MAPS + 5, 6
"""The place of w among a word's features, and how many of the first go by the direct path."""


@kernel
def _windows(words: Floats, offsets: Indices, out: Floats) -> None:
    """[v_{i−1}; v_i; v_{i+1}], from v before its ReLU."""
    size = out.shape[1] // 3
    for text in range(len(offsets) - 1):
        for token in range(offsets[text], offsets[text + 1]):
            for block in range(3):
                count = size if offsets[text] <= token + block - 1 < offsets[text + 1] else 0
                for column in range(0, size, LANES):
                    values = get(row(words, token + block - 1), 0, (column, count))
                    put(row(out, token), block, (column, size), maximum(values, zeros()))


@kernel
def _pool(windows: Floats, convolved: Floats, features: Floats, offsets: Indices, d: Floats, out: tuple) -> None:
    """Each text's t, and each token's d · y."""
    size, (texts, differences) = windows.shape[1] // 3, out
    for text in range(len(texts)):
        pooled = row(texts, text)
        for token in range(offsets[text], offsets[text + 1]):
            share, sums = features[token, _WEIGHT], zeros()
            for column in range(0, size, LANES):
                at = column, size
                y = get(row(windows, token), 1, at) + maximum(get(row(convolved, token), 0, at), zeros())
                put(pooled, 0, at, get(pooled, 0, at) + y * share)
                put(pooled, 1, at, maximum(get(pooled, 1, at), y))
                sums = sums + y * get(row(d, 0), 0, at)
            differences[token] = total(sums)
            for column in range(_COSINES):
                texts[text, 2 * size + column] += share * features[token, column]


class CompiledMatchHead:
    """A head that has no `difference` among its weights reads the first text alone."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self.weights, self.size = weights, weights["out.weight"].shape[1]
        self.sides = 2 if "difference.weight" in weights else 1
        layers = (QuantizedLinear.named(weights, name) for name in ("from_features", "convolution", "hidden"))
        self.from_features, self.convolution, self.hidden = layers
        self.difference = np.array(weights.get("difference.weight", np.zeros((1, self.size))), np.float32)

    def __call__(self, compared: Compared) -> tuple[Floats, Floats]:
        """The logit of each pair, and of each token's differing from the other text."""
        (features, offsets, overall, _), weights = compared, self.weights
        _windows(self.from_features(features), offsets, windows := floats(len(features), 3 * self.size))
        texts, differences = np.zeros((len(offsets) - 1, 2 * self.size + _COSINES), np.float32), floats(len(features))
        _pool(windows, self.convolution(windows), features, offsets, self.difference, (texts, differences))
        if self.sides == 2:
            first, second = np.split(texts, 2)
            texts = np.hstack([np.abs(first - second), (first + second) / 2])
        inputs = np.hstack([texts, overall])
        logits = (self.hidden(inputs)[:, : self.size].clip(0) * weights["out.weight"]).sum(axis=1)
        logits += (inputs[:, -_COSINES - 2 :] * weights["direct.weight"]).sum(axis=1) + weights["direct.bias"]
        return logits, differences + weights.get("difference.bias", 0)
