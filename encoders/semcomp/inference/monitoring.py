"""Counts of a classifier's answers. A run stores those of its held-out rows, and a server keeps its own."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from semcomp.inference.decisions import unread
from semcomp.metrics.selection import Outcomes

KEY = "held_out"
"""In a model's `about`."""
CONFIDENCE_BOUNDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0)
"""Stored counts are of these buckets."""
ABSTENTIONS = ("threshold", "unreadable")
_DECILES = np.arange(1, 10) / 10


@dataclass
class PredictionCounts:
    """labels:      how often each was given. A number counts under the name of its range, between two `cuts`
    abstentions: by kind. Among several labels, a row on which none reaches its threshold is one
    confidence:  how often the highest probability fell in each bucket, on texts that could be read
    """

    rows: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    abstentions: dict[str, int] = field(default_factory=lambda: dict.fromkeys(ABSTENTIONS, 0))
    confidence: list[int] = field(default_factory=lambda: [0] * len(CONFIDENCE_BOUNDS))
    confidence_sum: float = 0.0
    cuts: list[float] = field(default_factory=list)

    @classmethod
    def of_outcomes(cls, outcomes: Outcomes, names: Sequence[str], threshold: float | None) -> Self:
        """There are no `rows` if the outcomes do not say what was chosen. All are taken as readable."""
        counts, confidence = cls(), outcomes.get("confidence", outcomes.get("top_probability"))
        if (values := outcomes.get("chosen_value")) is not None:
            counts.rows = len(values)
            counts.cuts = sorted({float(f"{cut:.6g}") for cut in np.quantile(values, _DECILES)})
            names, given = counts.ranges, np.searchsorted(counts.cuts, values)
        elif (sets := outcomes.get("chosen_sets")) is not None:
            counts.rows, given = len(sets), sets.nonzero()[1]
            counts.abstentions["threshold"] = int((~sets.any(axis=1)).sum())
        elif (given := outcomes.get("chosen", np.zeros(0))).dtype.kind in "iu" and given.ndim == 1:
            counts.rows = len(given)
            given = given[confidence >= threshold] if threshold and confidence is not None else given
            counts.abstentions["threshold"] = counts.rows - len(given)
        else:
            return counts
        counts.labels.update(dict(zip(names, np.bincount(given[given >= 0]).tolist(), strict=False)))
        if confidence is not None:
            buckets = np.searchsorted(CONFIDENCE_BOUNDS[:-1], confidence)
            counts.confidence = np.bincount(buckets, minlength=len(CONFIDENCE_BOUNDS)).tolist()
            counts.confidence_sum = round(float(confidence.sum(dtype=np.float64)), 3)
        return counts

    def stored(self) -> dict[str, Any]:
        return vars(self) | {"labels": dict(+self.labels)}

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "labels": Counter(stored["labels"])})

    @property
    def ranges(self) -> list[str]:
        """The names of those that the `cuts` make."""
        ends = ["-inf", *(f"{cut:g}" for cut in self.cuts), "inf"]
        return [f"({ends[place]}, {ends[place + 1]}]" for place in range(len(ends) - 1)] if self.cuts else []

    def add(self, predictions: Sequence[Mapping[str, Any]]) -> None:
        self.rows += len(predictions)
        ranges = self.ranges
        for prediction in predictions:
            if unread(prediction):
                self.abstentions["unreadable"] += 1
                continue
            if ranges and prediction.get("score") is not None:
                self.labels[ranges[bisect_left(self.cuts, prediction["score"])]] += 1
            elif prediction.get("label") is not None:
                self.labels[str(prediction["label"])] += 1
            elif prediction.get("labels"):
                self.labels.update(map(str, prediction["labels"]))
            elif "label" in prediction or "labels" in prediction:
                self.abstentions["threshold"] += 1
            if probabilities := prediction.get("probabilities"):
                self.confidence_sum += (highest := max(probabilities.values()))
                self.confidence[bisect_left(CONFIDENCE_BOUNDS, highest, hi=len(CONFIDENCE_BOUNDS) - 1)] += 1
