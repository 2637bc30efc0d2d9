"""`WordMatch`, whose docstring has the equations."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from semcomp.inference.compiled.quantized import QuantizedLinear
from semcomp.inference.compiled.role_binding import CompiledRoleBinding, Rows
from semcomp.inference.compiled.words import Words
from semcomp.inference.constants import MAPS, SHARPNESS
from semcomp.inference.matching.alignment import MARGIN, PLANES, align
from semcomp.native.lanes import LANES, get, put, tanh
from semcomp.native.rows import Floats, copy_row, floats, kernel, row, total, zeros
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices, offsets_of
from semcomp.text.word_classes import word_classes


class Compared(NamedTuple):
    """features:   [tokens, features] of all the pairs' first texts and then, if they were asked for, all their second
    offsets:    where each of those texts starts
    overall:    [pairs, 2] the dot products of the two parts of `RoleBinding`'s vectors
    alignments: if they were asked for, each pair's [second, first], flat and one after another
    """

    features: Floats
    offsets: Indices
    overall: Floats
    alignments: Floats


def part_of(weights: Mapping[str, Floats], name: str) -> dict[str, Floats]:
    return {key.removeprefix(f"{name}."): array for key, array in weights.items() if key.startswith(f"{name}.")}


@kernel
def _to_unit_length(vector: int, size: int) -> None:
    squares = zeros()
    for column in range(0, size, LANES):
        values = get(vector, 0, (column, size))
        squares = squares + values * values
    factor = 1 / math.sqrt(total(squares) + 1e-12)
    for column in range(0, size, LANES):
        put(vector, 0, (column, size), get(vector, 0, (column, size)) * factor)


@kernel
def _units(
    words: Floats, tokens: Indices, scales: Rows, scaled: int, fillers: Rows, roles: Rows, attended: Floats, out: Floats
) -> None:
    """For each token x, x ⊙ (1 + s), its term of b and what it attends to, each of length 1."""
    width, bound = words.shape[1], attended.shape[1]
    for token in range(len(tokens)):
        word, plain = row(words, tokens[token]), row(out, token)
        copy_row(word, plain, width)
        for column in range(0, width, LANES):
            scale = get(scales[0] + scales[1] * token, 0, (column, scaled)) + 1
            put(plain, 1, (column, width), get(word, 0, (column, width)) * scale)
        given, filler, bindings = (
            roles[0] + roles[1] * token,
            fillers[0] + fillers[1] * tokens[token],
            plain + 8 * width,
        )
        for column in range(0, bound, LANES):
            at = column, bound
            target = get(row(attended, token), 0, at)
            put(bindings, 0, at, get(filler, 0, at) * (tanh(get(given, 0, at)) + tanh(get(given, 1, at)) * target))
            put(bindings, 1, at, target)
        for part in range(2):
            _to_unit_length(plain + 4 * width * part, width)
            _to_unit_length(bindings + 4 * bound * part, bound)


class CompiledWordMatch:
    """`weights` are the encoder's, and `width` that of the words."""

    def __init__(self, weights: Mapping[str, Floats], config: Any, width: int) -> None:
        self.width, self.size = width, config.compared
        scaled, self.edges = min(config.scaled, width), offsets_of([width, width, config.bound, config.bound])
        self.reader = CompiledRoleBinding(part_of(weights, "reader"), config, width + config.bound, scaled)
        self.to_compared = QuantizedLinear.named(weights, "to_compared")
        self.mixture = np.float32(SHARPNESS) * weights["mixture"]

    def __call__(self, words: Words, sentences: Sentences, pairs: Indices, sides: int, aligned: bool) -> Compared:
        """`pairs`, [2, pairs], are indices of `sentences`, each of which is read once however many pairs have it."""
        tokens, offsets, lengths = sentences.tokens, sentences.offsets, sentences.lengths[pairs]
        read, units = self.reader.states(words, tokens, offsets), floats(len(tokens), self.edges[-1])
        _units(words.vectors, tokens, read.scales, self.reader.scaled, read.fillers, read.roles, read.attended, units)
        keys, flags = word_classes(sentences.words, tokens, offsets)
        carried = np.hstack([np.tanh(self.to_compared(read.hidden)[:, : self.size]), flags])
        reading = units, self.edges, carried, words.rms[tokens], keys

        longest, starts = int(lengths.max()), offsets_of(lengths[:sides].ravel())
        room = (
            floats(2, PLANES, longest + 2 * MARGIN, longest + 2 * MARGIN),
            floats(2, len(self.mixture), longest, longest + LANES),
            floats(3, longest + carried.shape[1] + LANES),
        )
        features = floats(starts[-1], 2 * MAPS + 7 + 2 * flags.shape[1] + 3 * self.size)
        alignments = floats(aligned * (lengths[0] @ lengths[1]))
        align(
            reading, offsets, pairs, self.mixture, self.size, room, starts[:-1].reshape(sides, -1), features, alignments
        )
        overall = np.add.reduceat(read.vectors[pairs[0]] * read.vectors[pairs[1]], [0, self.width], axis=1)
        return Compared(features, starts, overall, alignments)
