"""`GatedConv`, whose docstring has the equations."""

from collections.abc import Mapping, Sequence

import numpy as np

from semcomp.inference.compiled.quantized import QuantizedLinear
from semcomp.inference.compiled.words import Words
from semcomp.native.lanes import LANES, add, get, put, sigmoid
from semcomp.native.rows import Floats, floats, kernel, row, zeros
from semcomp.structure.trees import Indices


@kernel
def _add_gated(inputs: Floats, taps: Floats, rows: Indices, offsets: Indices, dilation: int, states: Floats) -> None:
    """Token t has the row `rows[t]` of `inputs` and of `taps`, which is its part of [a; g] in each of three windows."""
    size = states.shape[1]
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        for token in range(start, stop):
            middle = row(taps, rows[token])
            before = row(taps, rows[token - dilation]) if token - dilation >= start else 0
            after = row(taps, rows[token + dilation]) if token + dilation < stop else 0
            for column in range(0, size, LANES):
                at = column, size
                a, g = get(middle, 2, at), get(middle, 3, at)
                if before:
                    a, g = a + get(before, 0, at), g + get(before, 1, at)
                if after:
                    a, g = a + get(after, 4, at), g + get(after, 5, at)
                put(row(states, token), 0, at, get(row(inputs, rows[token]), 0, at) + a * sigmoid(g))


@kernel
def _scaled_means(words: Floats, tokens: Indices, scales: Floats, offsets: Indices, out: Floats) -> None:
    """Adds the mean of each sentence's scaled words to `out`."""
    size = words.shape[1]
    for sentence in range(len(out)):
        start, stop = offsets[sentence], offsets[sentence + 1]
        for column in range(0, size, LANES):
            at, total = (column, size), zeros()
            for token in range(start, stop):
                total = total + get(row(words, tokens[token]), 0, at) * get(row(scales, token), 0, at)
            add(row(out, sentence), 0, at, total * (1 / (stop - start)))


@kernel
def _means(states: Floats, offsets: Indices, out: Floats) -> None:
    size = out.shape[1]
    for sentence in range(len(out)):
        start, stop = offsets[sentence], offsets[sentence + 1]
        for column in range(0, size, LANES):
            at, total = (column, size), zeros()
            for token in range(start, stop):
                total = total + get(row(states, token), 0, at)
            put(row(out, sentence), 0, at, total * (1 / (stop - start)))


def _by_tap(weight: Floats, bias: Floats) -> QuantizedLinear:
    """So the first layer's products depend on a word alone. The middle tap has the bias."""
    return QuantizedLinear(np.concatenate(np.split(weight, 3, axis=1)), np.pad(bias, len(bias)))


class CompiledGatedConv:
    def __init__(self, weights: Mapping[str, Floats], dilations: Sequence[int]) -> None:
        (self.size, self.width), self.dilations = weights["from_word.weight"].shape, dilations
        layers = (f"layers.{index}" for index in range(len(dilations)))
        self.layers = [_by_tap(weights[f"{name}.weight"], weights[f"{name}.bias"]) for name in layers]
        self.from_word, self.scale, self.shift = (
            QuantizedLinear.named(weights, n) for n in ("from_word", "scale", "shift")
        )

    def __call__(self, words: Words, tokens: Indices, offsets: Indices) -> Floats:
        inputs, rows, states = self.from_word(words.normed), tokens, floats(len(tokens), self.size)
        for layer, dilation in zip(self.layers, self.dilations, strict=True):
            _add_gated(inputs, layer(inputs), rows, offsets, dilation, states)
            inputs, rows = states, np.arange(len(tokens))
        _means(states, offsets, means := floats(len(offsets) - 1, self.size))
        _scaled_means(words.vectors, tokens, self.scale(states), offsets, vectors := self.shift(means))
        return vectors[:, : self.width]
