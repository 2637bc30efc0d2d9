"""Labels with a direction, such as `Cause-Effect(e2,e1)`, and SemEval-2010 Task 8's score for them."""

import re
from collections.abc import Sequence

import numpy as np

from semcomp.metrics.scores import f1, label_counts
from semcomp.structure.trees import Indices
from semcomp.tasks.classification.labels import Labels

_DIRECTED = re.compile(r"(.*?)\s*\(\s*e([12])\s*,\s*e[12]\s*\)", re.IGNORECASE)


def _parts(name: str) -> tuple[str, str]:
    """The relation, and the number of its first entity if it has a direction."""
    return (match[1], match[2]) if (match := _DIRECTED.fullmatch(name.lower())) else (name.lower(), "")


def both_ways(names: set[str]) -> set[str]:
    """The labels, and the other direction of any that come in only one."""
    known, exchange = set(map(_parts, names)), str.maketrans("12", "21")
    mirrors = (
        name[: m.end(1)] + name[m.end(1) :].translate(exchange) for name in names if (m := _DIRECTED.fullmatch(name))
    )
    return names | {name for name in mirrors if _parts(name) not in known}


class RelationLabels(Labels):
    """`other` is the label that means no relation.

    `mirrors` has each label's index once e1 and e2 change places, if some have a direction and all of those have both.
    """

    def __init__(self, names: Sequence[str], other: str = "Other") -> None:
        super().__init__(names)
        parts = list(map(_parts, names))
        relations, self._relations = np.unique([relation for relation, _ in parts], return_inverse=True)
        self._scored = relations != other.lower()
        mirrored = [(relation, {"1": "2", "2": "1"}.get(first, "")) for relation, first in parts]
        whole = mirrored != parts and set(mirrored) == set(parts)
        self.mirrors = np.array([parts.index(part) for part in mirrored]) if whole else None

    def macro_f1(self, gold: Indices, chosen: Indices) -> float:
        """The mean F1 of the relations that are true of some item, but for `other` (Hendrickx et al. 2010).

        A relation's two directions are scored together, and the wrong one is a miss. A choice of -1 is no answer.
        """
        counts = label_counts(gold, chosen, len(self))
        # A label that the model lacks is a relation of its own.
        relations = np.append(self._relations, len(self._scored) + np.arange(unknown := len(counts[0]) - len(self)))
        right, true, said = (np.bincount(relations, one) for one in counts)
        scored = np.append(self._scored, np.ones(unknown, bool)) & (true > 0)
        return float(f1(right, true, said)[scored].mean()) if scored.any() else 0.0
