"""A chain of words with shortcuts, as a DAG that the engine runs."""

from typing import NamedTuple

import numpy as np

from semcomp.native.jit import jit
from semcomp.structure.trees import Forest, Indices


class ShortcutDag(NamedTuple):
    """A step is a node whose left child is a state and whose right child is a leaf. A merge joins two states.

    leaves: [leaves] the input of each
    states: [tokens] the node at which all the paths that end at a token have been merged
    """

    forest: Forest
    leaves: Indices
    states: Indices


def with_shortcuts(offsets: Indices, steps: Indices, shortcuts: Indices, start: int) -> ShortcutDag:
    """Each sentence begins at a leaf with the input `start`.

    steps:     [tokens] each word's input
    shortcuts: [tokens, longest] the input of the path over the run that starts at a token, by its length; or -1
    """
    left, right, bounds, leaves, states = _lay(offsets, steps, shortcuts, start)
    return ShortcutDag(Forest(left, right, bounds), leaves, states)


@jit(nogil=True)
def _lay(
    offsets: Indices, steps: Indices, shortcuts: Indices, start: int
) -> tuple[Indices, Indices, Indices, Indices, Indices]:
    most = len(offsets) + 2 * len(steps) + 3 * int((shortcuts >= 0).sum())
    left, right, inputs = np.full(most, -1), np.full(most, -1), np.full(most, -1)
    bounds, states, node = np.zeros(len(offsets), np.int64), np.empty(len(steps), np.int64), 0
    for sentence in range(len(offsets) - 1):
        first, origin = offsets[sentence], node
        inputs[origin], node = start, node + 1
        for token in range(first, offsets[sentence + 1]):
            inputs[node] = steps[token]
            left[node + 1], right[node + 1] = states[token - 1] if token > first else origin, node
            node += 2
            for begin in range(token, max(first - 1, token - shortcuts.shape[1]), -1):
                if shortcuts[begin, token - begin] >= 0:
                    inputs[node] = shortcuts[begin, token - begin]
                    left[node + 1], right[node + 1] = states[begin - 1] if begin > first else origin, node
                    left[node + 2], right[node + 2] = node - 1, node + 1
                    node += 3
            states[token] = node - 1
        bounds[sentence + 1] = node
    return left[:node], right[:node], bounds, inputs[inputs >= 0], states
