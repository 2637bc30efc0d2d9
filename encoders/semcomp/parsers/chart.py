"""The compiled core of the built-in parser: hashed features, CKY, and the perceptron's update.

A gap lies between two neighbouring tokens. Its features each pick a row of `gaps`, whose 16 columns score the gap
as a span's start or end, and as the split after a left child or before a right one, each at four lengths. `pairs`
scores features that see both ends of a span. Stored parsers depend on every constant here.
"""

from typing import NamedTuple

import numpy as np

from semcomp.native.jit import jit
from semcomp.native.lanes import LANES, get, maximum, put
from semcomp.native.rows import Floats, address, kernel
from semcomp.structure.trees import Indices

ROLES = 16
_START, _END, _AFTER_LEFT, _BEFORE_RIGHT = 0, 4, 8, 12
_GAP_FEATURES = 16
_LAST_GAPS = 4
MARGIN = 2
"""The columns of a sentence's codes are padded by this many at each end."""


@jit(inline="always")
def _hash(template: int, first: int, second: int) -> int:
    mixed = (first * 0x2545F4914F6CDD1D + second + template * 0x632BE59BD9B4E019) * 0x5851F42D4C957F2D
    return (mixed >> 36) & 0xFFFFFFF


@jit(inline="always")
def _band(length: int) -> int:
    return 0 if length == 1 else 1 if length == 2 else 2 if length <= 6 else 3


@jit()
def _padded(codes: Indices, tokens: Indices) -> Indices:
    """[3, tokens + margins]: each token's word, ending and kind."""
    padded = np.zeros((3, len(tokens) + 2 * MARGIN), np.int64)
    for position in range(len(tokens)):
        for view in range(3):
            padded[view, position + MARGIN] = codes[tokens[position], view]
    return padded


@jit()
def _gap_rows(padded: Indices, mask: int) -> Indices:
    word, ending, kind = padded[0], padded[1], padded[2]
    rows = np.empty((len(word) - 2 * MARGIN + 1, _GAP_FEATURES), np.int64)
    for gap in range(len(rows)):
        a, b = gap + MARGIN - 1, gap + MARGIN
        features = (
            (word[a], 0), (word[b], 0), (ending[a], 0), (ending[b], 0),
            (kind[a], 0), (kind[b], 0), (kind[a - 1], 0), (kind[b + 1], 0),
            (kind[a], kind[b]), (kind[a - 1], kind[a]), (kind[b], kind[b + 1]), (word[a], kind[b]),
            (kind[a], word[b]), (word[a - 1], 0), (word[b + 1], 0), (kind[a - 1], kind[b]),
        )  # fmt: skip
        for template in range(_GAP_FEATURES):
            rows[gap, template] = _hash(template + 1, features[template][0], features[template][1]) & mask
    return rows


@jit(inline="always")
def _pair_cells(kind: Indices, start: int, stop: int, mask: int) -> tuple[int, int, int, int]:
    first, last = start + MARGIN, stop + MARGIN - 1
    band = _band(stop - start)
    return (
        _hash(20 + band, kind[first], kind[last]) & mask,
        _hash(24 + band, kind[first - 1], kind[last + 1]) & mask,
        _hash(28 + band, kind[first], kind[last + 1]) & mask,
        _hash(32 + band, kind[first - 1], kind[last]) & mask,
    )


class _Chart(NamedTuple):
    """One sentence's scores.

    of_gaps:           [gaps, ROLES]
    as_left, as_right: [rows, gaps + LANES] the best score of each span as a left and a right child, by `_row` and start
    widest:            a span of more tokens than this is tried only if it ends at one of the last `_LAST_GAPS`
    """

    of_gaps: Floats
    as_left: Floats
    as_right: Floats
    widest: int


@jit(inline="always")
def _row(chart: _Chart, start: int, stop: int) -> int:
    return stop - start if stop - start <= chart.widest else chart.widest + len(chart.of_gaps) - stop


@kernel
def _best_split(chart: _Chart, start: int, stop: int) -> tuple[np.float32, int]:
    """The best sum of two children's scores, and the first split that has it."""
    best, chosen, split = np.float32(-np.inf), start + 1, start + 1
    while split < stop:
        score = chart.as_left[_row(chart, start, split), start] + chart.as_right[_row(chart, split, stop), split]
        if score > best:
            best, chosen = score, split
        split = split + 1 if split - start < chart.widest else max(split + 1, len(chart.of_gaps) - _LAST_GAPS)
    return best, chosen


@jit(inline="always")
def _best_sums(chart: _Chart, length: int) -> None:
    """`_best_split`'s score for all the spans of one length, a vector at a time, into their row of `as_left`."""
    step, whole = chart.as_left.strides[0], (0, LANES)
    for start in range(0, len(chart.of_gaps) - length, LANES):
        left, right = address(chart.as_left[1]) + 4 * start, address(chart.as_right[length - 1]) + 4 * (start + 1)
        best = get(left, 0, whole) + get(right, 0, whole)
        for _ in range(2, length):
            left, right = left + step, right - step + 4
            best = maximum(get(left, 0, whole) + get(right, 0, whole), best)
        put(left + step, 0, whole, best)


@jit(inline="always")
def _enter(chart: _Chart, start: int, stop: int, best: np.float32, kind: Indices, pairs: Floats, bonus: Floats) -> None:
    """Add a span's own scores to its children's."""
    band, row, scores = _band(stop - start), _row(chart, start, stop), chart.of_gaps
    best += scores[start, _START + band] + scores[stop, _END + band]
    first, second, third, fourth = _pair_cells(kind, start, stop, len(pairs) - 1)
    best = best + pairs[first] + pairs[second] + pairs[third] + pairs[fourth]
    if len(bonus):
        best += bonus[start, stop]
    chart.as_left[row, start] = best + scores[stop, _AFTER_LEFT + band]
    chart.as_right[row, start] = best + scores[start, _BEFORE_RIGHT + band]


@kernel
def _fill(chart: _Chart, rows: Indices, kind: Indices, gaps: Floats, pairs: Floats, bonus: Floats) -> None:
    """CKY. `bonus`, unless it is empty, is added to each span's score."""
    size = len(rows)
    for gap in range(size):
        for role in range(0, ROLES, LANES):
            total = get(address(chart.of_gaps[gap]), 0, (role, ROLES))
            for feature in range(_GAP_FEATURES):
                total = total + get(address(gaps), rows[gap, feature], (role, ROLES))
            put(address(chart.of_gaps[gap]), 0, (role, ROLES), total)
    for start in range(size - 1):
        chart.as_left[1, start] = chart.of_gaps[start + 1, _AFTER_LEFT]
        chart.as_right[1, start] = chart.of_gaps[start, _BEFORE_RIGHT]
    for length in range(2, chart.widest + 1):
        _best_sums(chart, length)
        for start in range(size - length):
            _enter(chart, start, start + length, chart.as_left[length, start], kind, pairs, bonus)
    for stop in range(size - _LAST_GAPS, size):
        for start in range(stop - chart.widest - 1, -1, -1):
            _enter(chart, start, stop, _best_split(chart, start, stop)[0], kind, pairs, bonus)


@jit()
def _best_branches(rows: Indices, kind: Indices, gaps: Floats, pairs: Floats, bonus: Floats, widest: int) -> Indices:
    """[tokens - 1, 3]: the start, split and stop of each inner node of the best tree, parents first."""
    size = len(rows)
    widest = min(widest, size - 1)
    shape = (widest + 1 + (_LAST_GAPS if widest < size - 1 else 0), size + LANES)
    chart = _Chart(
        np.zeros((size, ROLES), np.float32), np.zeros(shape, np.float32), np.zeros(shape, np.float32), widest
    )
    _fill(chart, rows, kind, gaps, pairs, bonus)
    branches = np.empty((size - 2, 3), np.int64)
    if len(branches):
        branches[0, 0], branches[0, 2] = 0, size - 1
    found = 1
    for index in range(len(branches)):
        start, stop = branches[index, 0], branches[index, 2]
        split = branches[index, 1] = _best_split(chart, start, stop)[1]
        for first, last in ((start, split), (split, stop)):
            if last - first > 1:
                branches[found, 0], branches[found, 2] = first, last
                found += 1
    return branches


@jit(nogil=True)
def decode(
    codes: Indices,
    tokens: Indices,
    offsets: Indices,
    gaps: Floats,
    pairs: Floats,
    widest: int,
    left: Indices,
    right: Indices,
    first: int,
    step: int,
) -> None:
    """Write the best trees of every `step`-th sentence into a post-order forest that is all leaves.

    The time is linear in the tokens. Of the phrases of more than `widest` tokens, only those are tried that end at or
    near their sentence's end.
    """
    no_bonus = np.zeros((0, 0), np.float32)
    for sentence in range(first, len(offsets) - 1, step):
        padded = _padded(codes, tokens[offsets[sentence] : offsets[sentence + 1]])
        branches = _best_branches(_gap_rows(padded, len(gaps) - 1), padded[2], gaps, pairs, no_bonus, widest)
        nodes = np.empty(len(branches) + 1, np.int64)
        nodes[0] = 2 * offsets[sentence + 1] - sentence - 2
        found = 1
        for index in range(len(branches)):
            start, split, stop = branches[index, 0], branches[index, 1], branches[index, 2]
            node = nodes[index]
            left[node], right[node] = node - 2 * (stop - split), node - 1
            for child, length in ((left[node], split - start), (right[node], stop - split)):
                if length > 1:
                    nodes[found] = child
                    found += 1


@jit()
def _reward(branches: Indices, rows: Indices, kind: Indices, gaps: Floats, pairs: Floats, amount: float) -> None:
    for index in range(len(branches)):
        start, split, stop = branches[index]
        band = _band(stop - start)
        for feature in range(_GAP_FEATURES):
            gaps[rows[start, feature], _START + band] += amount
            gaps[rows[stop, feature], _END + band] += amount
            gaps[rows[split, feature], _AFTER_LEFT + _band(split - start)] += amount
            gaps[rows[split, feature], _BEFORE_RIGHT + _band(stop - split)] += amount
        for cell in _pair_cells(kind, start, stop, len(pairs) - 1):
            pairs[cell] += amount


@jit()
def learn(codes: Indices, tokens: Indices, gold: Indices, gaps: Floats, pairs: Floats, margin: float) -> None:
    """One perceptron step on one sentence: its `gold` branches should win by `margin` for each wrong span."""
    padded = _padded(codes, tokens)
    rows = _gap_rows(padded, len(gaps) - 1)
    bonus = np.zeros((len(rows), len(rows)), np.float32)
    for index in range(len(gold)):
        bonus[gold[index, 0], gold[index, 2]] = -margin
    guess = _best_branches(rows, padded[2], gaps, pairs, bonus, len(tokens))
    _reward(gold, rows, padded[2], gaps, pairs, 1.0)
    _reward(guess, rows, padded[2], gaps, pairs, -1.0)
