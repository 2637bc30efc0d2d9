"""The kernels that align two texts, and give each word its features. `WordMatch`'s docstring has the equations.

Each side of a pair has its own copy of the maps, with a row for each of its words. The maps have a margin of zeros, so
that a shifted S is S itself at another address.
"""

import math

import numpy as np
from numpy.typing import NDArray

from semcomp.inference.constants import MAPS, SHIFTS
from semcomp.native.lanes import LANES, get, put
from semcomp.native.rows import Floats, clear_row, exp, kernel, row, total, zeros
from semcomp.structure.trees import Indices

MARGIN = max(SHIFTS)
PLANES = MAPS - len(SHIFTS)
_PLANE_OF = (*range(PLANES), *[0] * len(SHIFTS))
_SHIFT_OF = (*[0] * PLANES, *SHIFTS)
_ZERO, _ONE = np.float32(0), np.float32(1)


@kernel
def _products(first: Floats, second: Floats, start: int, stop: int, out: Floats) -> None:
    """The dot products of some columns, two rows of `first` with four of `second` at a time."""
    n, m = len(first), len(second)
    for i in range(0, n, 2):
        x, y = row(first, i), row(first, min(i + 1, n - 1))
        for j in range(0, m, 4):
            a, b = row(second, j), row(second, min(j + 1, m - 1))
            c, d = row(second, min(j + 2, m - 1)), row(second, min(j + 3, m - 1))
            xa = xb = xc = xd = ya = yb = yc = yd = zeros()
            for column in range(start, stop, LANES):
                at = column, stop
                u, v = get(x, 0, at), get(y, 0, at)
                e, f, g, h = get(a, 0, at), get(b, 0, at), get(c, 0, at), get(d, 0, at)
                xa, xb, xc, xd = xa + u * e, xb + u * f, xc + u * g, xd + u * h
                ya, yb, yc, yd = ya + v * e, yb + v * f, yc + v * g, yd + v * h
            found = total(xa), total(xb), total(xc), total(xd), total(ya), total(yb), total(yc), total(yd)
            for down in range(min(2, n - i)):
                for across in range(min(4, m - j)):
                    out[MARGIN + i + down, MARGIN + j + across] = found[4 * down + across]


@kernel
def _maps(first: Floats, second: Floats, keys: Indices, second_keys: Indices, edges: Indices, maps: Floats) -> None:
    """`first` and `second` have four unit vectors for each token, between the `edges`."""
    n, m = len(first), len(second)
    for side, rows, columns in ((0, n, m), (1, m, n)):
        for line in range(rows + 2 * MARGIN):
            clear_row(row(maps[side, 0], line), columns + 2 * MARGIN)
    for part in range(4):
        _products(first, second, edges[part], edges[part + 1], maps[0, part + (part > 0)])
    for i in range(MARGIN, MARGIN + n):
        for j in range(MARGIN, MARGIN + m):
            maps[0, 1, i, j] = same = keys[i - MARGIN] == second_keys[j - MARGIN]
            if same:
                maps[0, 0, i, j] = 1
            for plane in range(PLANES):
                maps[1, plane, j, i] = maps[0, plane, i, j]


@kernel
def _map_row(maps: Floats, index: int, word: int) -> int:
    shift = MARGIN + _SHIFT_OF[index]
    return row(maps, _PLANE_OF[index]) + (word + shift) * maps.strides[1] + 4 * shift


@kernel
def _attend(maps: Floats, n: int, m: int, mixture: Floats, attention: Floats) -> None:
    """A^k, of one side."""
    for k in range(len(mixture)):
        for i in range(n):
            shares = attention[k, i]
            out, sums = row(shares, 0), zeros()
            for column in range(0, m, LANES):
                logits = zeros()
                for index in range(MAPS):
                    logits = logits + get(_map_row(maps, index, i), 0, (column, m)) * mixture[k, index]
                put(out, 0, (column, column + LANES), logits)
            largest = shares[0]
            for j in range(m):
                largest = max(largest, shares[j])
            for column in range(0, m, LANES):
                whole = column, column + LANES
                put(out, 0, whole, exp(get(out, 0, whole) - largest))
                sums = sums + get(out, 0, (column, m))
            factor = 1 / total(sums)
            for column in range(0, m, LANES):
                put(out, 0, (column, column + LANES), get(out, 0, (column, m)) * factor)


@kernel
def _means(maps: Floats, m: int, attention: Floats, out: Floats) -> None:
    """Σ_j A^k_ij M_ij"""
    for i in range(len(out)):
        for k in range(len(attention)):
            for index in range(MAPS):
                shares, values, sums = row(attention[k], i), _map_row(maps, index, i), zeros()
                for column in range(0, m, LANES):
                    sums = sums + get(shares, 0, (column, m)) * get(values, 0, (column, m))
                out[i, k * MAPS + index] = total(sums)


@kernel
def _cues(alike: Floats, matches: Floats, back: Floats, m: int, rms: Floats, room: Floats, out: Floats) -> None:
    """The seven features that follow the means."""
    n, places, evidence, weight = len(out), room[0], room[1], rms.sum()
    for i in range(n):
        mutual = drawn = place = similar = _ZERO
        for j in range(m):
            share, cosine = matches[i, j], max(alike[MARGIN + i, MARGIN + j], _ZERO)
            mutual, drawn = mutual + share * back[j, i], drawn + back[j, i]
            place, similar = place + share * np.float32(j), similar + share * cosine * cosine
        places[i], evidence[i] = place, rms[i] * similar
        cues = out[i, 2 * MAPS :]
        cues[0], cues[1], cues[4] = mutual, np.minimum(drawn, 2), abs((place + 0.5) / m - (i + 0.5) / n)
        cues[5], cues[6] = rms[i] / weight, math.log(rms[i]) / 4
    for i in range(n):
        before, after, whole = _ZERO, _ZERO, np.float32(1e-6)
        for other in range(i):
            nearness = evidence[other] / np.float32(i - other)
            before, whole = before + min(max(places[other] - places[i], _ZERO), _ONE) * nearness, whole + nearness
        for other in range(i + 1, n):
            nearness = evidence[other] / np.float32(other - i)
            after, whole = after + min(max(places[i] - places[other], _ZERO), _ONE) * nearness, whole + nearness
        out[i, 2 * MAPS + 2], out[i, 2 * MAPS + 3] = before / whole, after / whole


@kernel
def _carried(ours: Floats, theirs: Floats, matches: Floats, size: int, room: Floats, out: Floats) -> None:
    """The features that are made of [z; flags], and of the match's."""
    width, matched = ours.shape[1], room[2]
    flags = width - size
    for i in range(len(out)):
        for column in range(0, width, LANES):
            sums = zeros()
            for j in range(len(theirs)):
                sums = sums + get(row(theirs, j), 0, (column, width)) * matches[i, j]
            put(row(matched, 0), 0, (column, column + LANES), sums)
        features = out[i, 2 * MAPS + 7 :]
        for flag in range(flags):
            features[flag], features[flags + flag] = ours[i, size + flag], matched[size + flag]
        for column in range(size):
            state, at = ours[i, column], 2 * flags + column
            features[at], features[at + size] = state, abs(state - matched[column])
            features[at + 2 * size] = state * matched[column]


@kernel
def align(
    reading: tuple,
    offsets: Indices,
    pairs: Indices,
    mixture: Floats,
    size: int,
    room: tuple,
    starts: Indices,
    features: Floats,
    alignments: NDArray[np.float32],
) -> None:
    """`starts`, [sides, pairs], says where each text's `features` go. Unless `alignments` is empty, it gets each
    pair's A^1 of the second text, one after another."""
    units, edges, carried, rms, keys = reading
    maps, attention, rows = room
    done = 0
    for pair in range(pairs.shape[1]):
        a, b = pairs[0, pair], pairs[1, pair]
        texts = slice(offsets[a], offsets[a + 1]), slice(offsets[b], offsets[b + 1])
        lengths = offsets[a + 1] - offsets[a], offsets[b + 1] - offsets[b]
        _maps(units[texts[0]], units[texts[1]], keys[texts[0]], keys[texts[1]], edges, maps)
        for side in range(2):
            _attend(maps[side], lengths[side], lengths[1 - side], mixture, attention[side])
        for side in range(len(starts)):
            out, m = features[starts[side, pair] : starts[side, pair] + lengths[side]], lengths[1 - side]
            _means(maps[side], m, attention[side], out)
            _cues(maps[side, 0], attention[side, 0], attention[1 - side, 0], m, rms[texts[side]], rows, out)
            _carried(carried[texts[side]], carried[texts[1 - side]], attention[side, 0], size, rows, out)
        for j in range(lengths[1] if len(alignments) else 0):
            for i in range(lengths[0]):
                alignments[done + i] = attention[1, 0, j, i]
            done += lengths[0]
