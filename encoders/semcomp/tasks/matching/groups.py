"""Groups of pairs: each of some texts beside each of some others."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import isnan
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices

Group = Mapping[str, Any]
"""`queries` and `passages` are tokens joined by spaces, and `targets` has a row over the passages for each query, with
NaN for a pair to skip. `changed` has the words in which the pairs with a low target differ, if that is known.
One that is `taught` has a teacher's score."""

_TEXTS = pa.list_(pa.string())
_FIELDS = {"kind": pa.string(), "queries": _TEXTS, "passages": _TEXTS, "targets": pa.list_(pa.float32())}
GROUPS = pa.list_(pa.struct(_FIELDS | {"changed": _TEXTS}))
GAP = 0.12
"""Two pairs of one query are ranked against each other if their targets are further apart."""
SAME = 0.85
"""No word differs in a pair with so high a target."""


@dataclass
class Pairs:
    """The pairs of some groups.

    pairs:  [2, pairs] indices of `sentences`
    groups: [pairs] each one's group
    ranked: [2, rankings] a pair, and one of the same query that should score less
    differ: [tokens] of all first and then all second texts: 1 if it differs, 0 if not, and −1 if that is not known
    """

    sentences: Sentences
    pairs: Indices
    targets: NDArray[np.float32]
    groups: Indices
    ranked: Indices
    differ: NDArray[np.float32]

    @classmethod
    def of(cls, groups: Iterable[Group]) -> "Pairs":
        texts, pairs, targets, owners, ranked = dict[str, int](), list[list[int]](), list[float](), list[int](), []
        differ: tuple[list[float], list[float]] = [], []
        for owner, group in enumerate(groups):
            wanted = iter(group["targets"])
            for query in group["queries"]:
                start = len(pairs)
                for passage, target in zip(group["passages"], wanted, strict=False):
                    if not isnan(target):
                        pairs.append([texts.setdefault(text, len(texts)) for text in (query, passage)])
                        targets.append(target)
                        owners.append(owner)
                        for side, text in zip(differ, (query, passage), strict=True):
                            side += _differences(text.split(" "), target, group.get("changed"))
                in_order = sorted(range(start, len(pairs)), key=lambda pair: -targets[pair])
                ranked += [(high, low) for high, low in combinations(in_order, 2) if targets[high] - targets[low] > GAP]
        return cls(
            Sentences.of([text.split(" ") for text in texts]),
            np.array(pairs, np.int64).reshape(-1, 2).T,
            np.array(targets, np.float32),
            np.array(owners, np.int64),
            np.array(ranked, np.int64).reshape(-1, 2).T,
            np.array(differ[0] + differ[1], np.float32),
        )


def _differences(tokens: Sequence[str], target: float, changed: Sequence[str] | None) -> list[float]:
    if changed is None:
        return [-1] * len(tokens)
    return [0] * len(tokens) if target >= SAME else [token in changed for token in tokens]
