"""A parent's product as two terms, one for each child: U [h_l; h_r] = U_l h_l + U_r h_r.

Half of all children are words, and common words come again and again. A word's term is computed once for all of a
thread's parents that have it on the same side. Going down, their gradients are summed before they are multiplied.
"""

from typing import NamedTuple

import numpy as np

from semcomp.native.jit import jit
from semcomp.native.rows import Addresses, Floats, address
from semcomp.structure.trees import Indices


class Terms(NamedTuple):
    """The terms of one side. Each part has its shared terms, and then its parents' own in their order.

    sources:   [terms] the child's state
    targets:   [terms] the gates of the parent whose own it is, or a row of its own if it is shared
    d_sources: [terms] the gradient of the child's state; if it is shared, that of its first leaf
    shared:    [parents] the target of the parent's term if it is shared, and otherwise 0
    ends:      [parents] the number of terms up to and with the parent's own
    parts:     [parts, 2] the bounds of the part's shared terms
    """

    sources: Addresses
    targets: Addresses
    d_sources: Addresses
    shared: Addresses
    ends: Indices
    parts: Indices


@jit(nogil=True)
def count_uses(children: Indices, bounds: Indices, words: int) -> tuple[Indices, int]:
    """[2, parts, words] each word's parents on each side, and the number of shared terms.

    bounds: [parts + 1] each part's first parent
    """
    uses, shared = np.zeros((2, len(bounds) - 1, words), np.int64), 0
    for part in range(len(bounds) - 1):
        for row in range(bounds[part], bounds[part + 1]):
            for side in range(2):
                if children[row, side] < words:
                    uses[side, part, children[row, side]] += 1
                    shared += uses[side, part, children[row, side]] == 2
    return uses, shared


@jit(nogil=True)
def plan_terms(
    children: Indices,
    families: Indices,
    bounds: Indices,
    uses: Indices,
    states: Floats,
    d_nodes: Floats,
    gates: Addresses,
    room: Floats,
) -> tuple[Indices, Indices, Indices]:
    """For each side: the first five fields of `Terms`, its `parts`, and their count. Shared terms go in `room`."""
    words, used = uses.shape[2], 0
    tables, parts = np.zeros((2, 5, len(children)), np.int64), np.zeros((2, len(bounds) - 1, 2), np.int64)
    counts = np.zeros(2, np.int64)
    for side in range(2):
        table, term = tables[side], 0
        sources, targets, d_sources, shared, ends = table[0], table[1], table[2], table[3], table[4]
        for part in range(len(bounds) - 1):
            parts[side, part, 0], places = term, np.zeros(words, np.int64)
            for sharing in (True, False):
                for row in range(bounds[part], bounds[part + 1]):
                    slot = children[row, side]
                    common = slot < words and uses[side, part, slot] > 1
                    if common == sharing and not (common and places[slot]):
                        sources[term] = address(states) + slot * states.strides[0]
                        d_sources[term] = address(d_nodes) + families[row, 1 + side] * states.strides[0]
                        targets[term] = gates[row]
                        if common:
                            targets[term] = places[slot] = address(room) + used * room.strides[0]
                            used += 1
                        term += 1
                    shared[row], ends[row] = places[slot] if common else 0, term
                if sharing:
                    parts[side, part, 1] = term
        counts[side] = term
    return tables, parts, counts
