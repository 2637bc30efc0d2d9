"""`RoleBinding`, whose docstring has the equations."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from semcomp.inference.compiled.quantized import HEIGHT, QuantizedLinear, multiply
from semcomp.inference.compiled.words import Words
from semcomp.inference.constants import FAR, NEAR, SOFTNESS
from semcomp.native.lanes import LANES, get, put, sigmoid, tanh
from semcomp.native.rows import Floats, address, exp, floats, kernel, row, total, zeros
from semcomp.structure.trees import Indices

Rows = tuple[int, int]
"""Some columns of a matrix: the address of the first row's, and the stride."""


class States(NamedTuple):
    """Each sentence's v; each token's h, and what it attends to; where each word's f lies, each token's [r; p] and s.

    `held` keeps the matrices alive that those addresses point into.
    """

    vectors: Floats
    hidden: Floats
    attended: Floats
    fillers: Rows
    roles: Rows
    scales: Rows
    held: tuple[Floats, ...]


def _columns(matrix: Floats, first: int) -> Rows:
    return address(matrix) + 4 * first, matrix.strides[0]


@kernel
def _read(
    inputs: Floats,
    tokens: Indices,
    offsets: Indices,
    order: Indices,
    back: int,
    panels: Floats,
    states: Floats,
    room: tuple,
) -> None:
    """One direction's block of states = [u; ahead; back]. `inputs` has each word's part of both directions' gates.

    `order` has the longest sentences first, and `HEIGHT` of them take each step together, in one `multiply`.
    """
    size = states.shape[1] // 3
    cells, lasts, gates, quantized = room
    for first in range(0, len(order), HEIGHT):
        group = order[first : first + HEIGHT]
        count = len(group)
        for step in range(offsets[group[0] + 1] - offsets[group[0]]):
            while offsets[group[count - 1] + 1] - offsets[group[count - 1]] <= step:
                count -= 1
            if step:
                multiply(lasts[:count], size, panels, gates, quantized)
            for member in range(count):
                token = offsets[group[member] + 1] - 1 - step if back else offsets[group[member]] + step
                given, gate, cell = (
                    row(inputs, tokens[token]) + 16 * size * back,
                    row(gates, member),
                    row(cells, member),
                )
                for column in range(0, size, LANES):
                    at = column, size
                    i, f, g, o, c = get(given, 0, at), get(given, 1, at), get(given, 2, at), get(given, 3, at), zeros()
                    if step:
                        i, f, c = i + get(gate, 0, at), f + get(gate, 1, at), get(cell, 0, at)
                        g, o = g + get(gate, 2, at), o + get(gate, 3, at)
                    put(cell, 0, at, sigmoid(f) * c + sigmoid(i) * tanh(g))
                    put(gate, 3, at, sigmoid(o))
                for column in range(0, size, LANES):
                    at = column, size
                    state = get(gate, 3, at) * tanh(get(cell, 0, at))
                    put(row(lasts, member), 0, at, state)
                    put(row(states, token), 1 + back, at, state)


@kernel
def _split(projected: Floats, rms: Floats, tokens: Indices, bound: int, states: Floats) -> None:
    """Puts each token's u into `states`, and multiplies f and g by rms(x) where they are."""
    size = states.shape[1] // 3
    for word in range(len(projected)):
        terms = row(projected, word) + 4 * size
        for column in range(0, 2 * bound, LANES):
            put(terms, 0, (column, 2 * bound), get(terms, 0, (column, 2 * bound)) * rms[word])
    for token in range(len(tokens)):
        for column in range(0, size, LANES):
            put(row(states, token), 0, (column, size), get(row(projected, tokens[token]), 0, (column, size)))


@kernel
def _attention(heads: Floats, keys: int, place: int, biases: Floats, room: Floats) -> None:
    """One token's a, into the last row of `room`. The others have the keys of its sentence as columns."""
    count, shares = len(heads), room[keys]
    for column in range(0, count, LANES):
        at, even, odd = (column, count), get(row(biases, len(biases) // 2 - place), 0, (column, count)), zeros()
        for key in range(keys):
            even, odd = odd, even + get(row(room, key), 0, at) * heads[place, key]
        put(row(room, keys), 0, (column, column + LANES), even + odd)
    largest = shares[0]
    for other in range(count):
        largest = max(largest, shares[other])
    for column in range(0, count, LANES):
        at = column, column + LANES
        put(row(room, keys), 0, at, exp(get(row(room, keys), 0, at) - largest))


@kernel
def _attend(
    heads: Floats,
    keys: int,
    targets: Rows,
    tokens: Indices,
    offsets: Indices,
    biases: Floats,
    out: Floats,
    room: Floats,
) -> None:
    """out_t = Σ_j a_tj targets_j"""
    bound, shares = out.shape[1], room[keys]
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        for other in range(start, stop):
            for key in range(keys):
                room[key, other - start] = heads[other, keys + key]
        for token in range(start, stop):
            _attention(heads[start:stop], keys, token - start, biases, room)
            whole = np.float32(0)
            for other in range(stop - start):
                whole += shares[other]
            for column in range(0, bound, 4 * LANES):
                a, b, c, d = zeros(), zeros(), zeros(), zeros()
                for other in range(start, stop):
                    target, share = targets[0] + targets[1] * tokens[other], shares[other - start]
                    a = a + get(target, 0, (column, bound)) * share
                    b = b + get(target, 0, (column + LANES, bound)) * share
                    c = c + get(target, 0, (column + 2 * LANES, bound)) * share
                    d = d + get(target, 0, (column + 3 * LANES, bound)) * share
                for index, sums in enumerate((a, b, c, d)):
                    put(row(out, token), 0, (column + index * LANES, bound), sums * (1 / whole))


@kernel
def _content(
    words: Floats, scales: Rows, scaled: int, tokens: Indices, offsets: Indices, shares: Floats, out: Floats
) -> None:
    """c / |c|, into the first columns of `out`."""
    width = words.shape[1]
    for sentence in range(len(out)):
        start, vector, squares = offsets[sentence], row(out, sentence), zeros()
        for column in range(0, width, LANES):
            at, sums = (column, width), zeros()
            for token in range(start, offsets[sentence + 1]):
                scale = get(scales[0] + scales[1] * token, 0, (column, scaled)) + 1
                sums = sums + get(row(words, tokens[token]), 0, at) * scale * shares[token - start]
            put(vector, 0, at, sums)
            squares = squares + sums * sums
        factor = 1 / max(math.sqrt(total(squares)), 1e-12)
        for column in range(0, width, LANES):
            put(vector, 0, (column, width), get(vector, 0, (column, width)) * factor)


@kernel
def _bindings(
    fillers: Rows, roles: Rows, attended: Floats, tokens: Indices, offsets: Indices, weight: float, out: Floats
) -> None:
    """weight · b / √(|b|² + 16), into the last columns of `out`. `roles` has r and p."""
    bound = attended.shape[1]
    for sentence in range(len(out)):
        start, stop = offsets[sentence], offsets[sentence + 1]
        vector, squares = row(out, sentence + 1) - 4 * bound, zeros()
        for column in range(0, bound, LANES):
            at, sums = (column, bound), zeros()
            for token in range(start, stop):
                given = roles[0] + roles[1] * token
                role, relation = tanh(get(given, 0, at)), tanh(get(given, 1, at))
                binding = role + relation * get(row(attended, token), 0, at)
                sums = sums + get(fillers[0] + fillers[1] * tokens[token], 0, at) * binding
            put(vector, 0, at, sums)
            squares = squares + sums * sums
        factor = weight / math.sqrt(total(squares) + SOFTNESS * (stop - start))
        for column in range(0, bound, LANES):
            put(vector, 0, (column, bound), get(vector, 0, (column, bound)) * factor)


class CompiledRoleBinding:
    def __init__(self, weights: Mapping[str, Floats], config: Any, size: int, scaled: int) -> None:
        def of_both_directions(name: str) -> list[Floats]:
            return [weights[f"context.{direction}.{name}_l0"] for direction in ("ahead", "back")]

        self.config, self.size, self.scaled, self.distances = config, size, scaled, weights["distances"]
        self.from_word = QuantizedLinear.named(weights, "from_word")
        self.from_state = QuantizedLinear.named(weights, "from_state")
        w, b, b_u = (np.concatenate(of_both_directions(name)) for name in ("weight_ih", "bias_ih", "bias_hh"))
        self.to_gates = QuantizedLinear(w, b + b_u)
        self.recurrent = [QuantizedLinear(u, np.zeros(len(u), np.float32)) for u in of_both_directions("weight_hh")]
        self._tables = self._by_place(0)

    def _by_place(self, longest: int) -> tuple[Floats, Floats]:
        """Attention's bias at each distance from −longest to longest, and each token's share of the content."""
        apart = np.arange(-longest, longest + 1)
        biases = self.distances[apart.clip(-NEAR, NEAR) + NEAR] - (np.abs(apart) - FAR).clip(0)
        shares = np.sqrt((self.config.lead / np.arange(1, longest + 1)).clip(max=1))
        return biases.astype(np.float32), shares.astype(np.float32)

    def __call__(self, words: Words, tokens: Indices, offsets: Indices) -> Floats:
        return self.states(words, tokens, offsets).vectors

    def states(self, words: Words, tokens: Indices, offsets: Indices) -> States:
        size, bound, keys = self.config.size, self.config.bound, self.config.keys
        biases, shares = self._tables
        lengths = offsets[1:] - offsets[:-1]
        order = (-lengths).argsort()
        if len(shares) < (longest := lengths[order[0]]):
            biases, shares = self._tables = self._by_place(2 * longest)
        projected, states = self.from_word(words.normed), floats(len(tokens), 3 * size)
        _split(projected, words.rms, tokens, bound, states)
        inputs = self.to_gates(projected)
        cells, lasts, gates = (floats(HEIGHT, width) for width in (size, size, self.recurrent[0].width))
        room = cells, lasts, gates, self.recurrent[0].room()
        for back, layer in enumerate(self.recurrent):
            _read(inputs, tokens, offsets, order, back, layer.panels, states, room)
        heads, attended = self.from_state(states), floats(len(tokens), bound)
        fillers, targets = _columns(projected, size), _columns(projected, size + bound)
        _attend(heads, keys, targets, tokens, offsets, biases, attended, floats(keys + 1, longest + LANES))
        vectors = floats(len(lengths), self.size)
        roles, scales = _columns(heads, 2 * keys), _columns(heads, 2 * keys + 2 * bound)
        _content(words.vectors, scales, self.scaled, tokens, offsets, shares, vectors)
        _bindings(fillers, roles, attended, tokens, offsets, self.config.weight, vectors)
        return States(vectors, states, attended, fillers, roles, scales, (projected, heads))
