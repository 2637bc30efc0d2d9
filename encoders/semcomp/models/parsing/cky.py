"""Compiled CKY, and the k best derivations from its chart.

Every span takes two steps: its top symbol rewrites as a bottom symbol by a unary `chain`, which may be empty, and the
bottom symbol as two top symbols or as the span's one word.
"""

import heapq
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcomp.native.jit import jit
from semcomp.native.rows import Floats
from semcomp.structure.trees import Indices

Doubles = NDArray[np.float64]


class Rules(NamedTuple):
    """Rules sorted by their `first` child. Unary ones have no `second`.

    by_first:  [symbols + 1] where each symbol's rules as the first child start
    by_parent: [symbols + 1] where each symbol's rules as the parent start in `order`
    """

    parent: NDArray[np.uint32]
    first: NDArray[np.uint32]
    second: NDArray[np.uint32]
    score: Floats
    by_first: Indices
    by_parent: Indices
    order: Indices


@jit()
def _cell(start: int, stop: int) -> int:
    return stop * (stop - 1) // 2 + start


@jit(nogil=True)
def _inside(words: Floats, binary: Rules, unary: Rules) -> tuple[Floats, Floats]:
    """The best score of each top and each bottom symbol over each span."""
    size, symbols = words.shape
    tops = np.full((_cell(0, size + 1), symbols), -np.inf, np.float32)
    bottoms = tops.copy()
    parent, second, score, by_first = binary.parent, binary.second, binary.score, binary.by_first
    firsts, counts = np.empty(tops.shape, np.uint32), np.zeros(len(tops), np.int64)
    for length in range(1, size + 1):
        for start in range(size - length + 1):
            here = _cell(start, start + length)
            top, bottom = tops[here], bottoms[here]
            if length == 1:
                bottom[:] = words[start]
            for split in range(start + 1, start + length):
                left, right = _cell(start, split), tops[_cell(split, start + length)]
                for index in range(counts[left]):
                    symbol = firsts[left, index]
                    best = tops[left, symbol]
                    for rule in range(np.uint64(by_first[symbol]), np.uint64(by_first[symbol + 1])):
                        bottom[parent[rule]] = max(bottom[parent[rule]], best + right[second[rule]] + score[rule])
            for rule in range(len(unary.score)):
                top[unary.parent[rule]] = max(top[unary.parent[rule]], bottom[unary.first[rule]] + unary.score[rule])
            for symbol in range(symbols):
                if top[symbol] > -np.inf and by_first[symbol] < by_first[symbol + 1]:
                    firsts[here, counts[here]] = symbol
                    counts[here] += 1
    return tops, bottoms


@jit()
def _ways(rules: Rules, below: Floats, symbol: int, start: int, stop: int, split: bool, most: int) -> Doubles:
    """[ways, 3] the best ways to take one step from a symbol, best first: the score, the rule and the split."""
    options = rules.order[rules.by_parent[symbol] : rules.by_parent[symbol + 1]]
    ways, count = np.empty((len(options) * (stop - start), 3)), 0
    for middle in range(start + 1, stop) if split else range(stop, stop + 1):
        for rule in options:
            score = below[_cell(start, middle), rules.first[rule]]
            if split:
                score += below[_cell(middle, stop), rules.second[rule]]
            if score > -np.inf:
                ways[count] = np.float64(score + rules.score[rule]), float(rule), float(middle)
                count += 1
    return ways[np.argsort(-ways[:count, 0], kind="mergesort")[:most]]


@jit(nogil=True)
def k_best(words: Floats, binary: Rules, unary: Rules, root: int, k: int, beam: float) -> tuple[Indices, Doubles]:
    """Up to `k` derivations within `beam` of the best, from `words`, [tokens, symbols], each tag's log likelihood.

    It gives [derivations, nodes, 3], each node's start, stop and unary rule in post-order, and their log probabilities.

    A derivation is the rank of the way taken at each step. Each one but the best is an earlier one with the next way at
    one step and the best at all later steps (Lawler 1972), so the chart tells its score before it is built.
    """
    (size, symbols), (tops, bottoms) = words.shape, _inside(words, binary, unary)
    ranks, nodes, totals = np.zeros((k, 4 * size), np.int64), np.empty((k, 2 * size - 1, 3), np.int64), np.zeros(k)
    known = {-1: np.empty((0, 3))}
    waiting, found = [(0.0, -1, 0)], 0
    while waiting and found < k:
        behind, source, changed = heapq.heappop(waiting)
        if behind > beam:
            break
        if source >= 0:
            ranks[found] = ranks[source]
            ranks[found, changed] += 1
        pending: list[tuple[bool, Any, int, int]] = [(False, root, 0, size)]
        step, node = 0, 2 * size - 1
        while pending:
            split, symbol, start, stop = pending.pop()
            if split and stop - start == 1:
                totals[found] += words[start, symbol]
                continue
            rules, key = binary if split else unary, (_cell(start, stop) * symbols + symbol) * 2 + split
            if key not in known:
                known[key] = _ways(rules, tops if split else bottoms, symbol, start, stop, split, k)
            ways, rank = known[key], ranks[found, step]
            if step >= changed and rank + 1 < len(ways):
                heapq.heappush(waiting, (behind + ways[rank, 0] - ways[rank + 1, 0], found, step))
            rule, middle, step = int(ways[rank, 1]), int(ways[rank, 2]), step + 1
            totals[found] += rules.score[rule]
            pending.append((not split, np.int64(rules.first[rule]), start, middle))
            if split:
                pending.append((False, np.int64(rules.second[rule]), middle, stop))
            else:
                node -= 1
                nodes[found, node] = start, stop, rule
        found += 1
    return nodes[:found], totals[:found]
