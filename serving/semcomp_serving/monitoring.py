"""A classifier's answers as Prometheus series, beside those that it gave on its held-out rows."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from semcomp.inference.monitoring import CONFIDENCE_BOUNDS, KEY, PredictionCounts

MOST_LABELS, LONGEST_LABEL = 100, 200
OTHER = "(other)"
"""The series of all the labels but the commonest."""


class Traffic:
    """The answers of one revision of a classifier. `facts` are what a replica says of it."""

    def __init__(self, facts: Mapping[str, Any]) -> None:
        self.revision: str = facts["revision"]
        self.held_out = held = PredictionCounts.restored(facts[KEY]) if facts.get(KEY) else PredictionCounts()
        self.served = PredictionCounts(cuts=held.cuts)
        commonest = sorted(held.ranges or facts["labels"], key=lambda label: -held.labels[label])[:MOST_LABELS]
        self.series = {label: label[:LONGEST_LABEL] for label in commonest}

    def by_series(self, labels: Mapping[str, int]) -> Counter[str]:
        counts = Counter(dict.fromkeys(self.series.values(), 0))
        if len(self.series) == MOST_LABELS:
            counts[OTHER] = 0
        for label, count in labels.items():
            counts[self.series.get(label, OTHER)] += count
        return counts


class Classifiers(Collector):
    """Each model's `traffic` is that of its present revision, for an earlier one may have had other labels."""

    def __init__(self) -> None:
        self.traffic: dict[str, Traffic] = {}

    def follow(self, model: str, facts: Mapping[str, Any]) -> None:
        if {"labels", "pairs", "parses"}.isdisjoint(facts["abilities"]):
            self.traffic.pop(model, None)
        elif not self.of(model, facts["revision"]):
            self.traffic[model] = Traffic(facts)

    def of(self, model: str, revision: str) -> Traffic | None:
        traffic = self.traffic.get(model)
        return traffic if traffic and traffic.revision == revision else None

    def collect(self) -> Iterator[Metric]:
        yield from self._families(held_out=False)
        yield from self._families(held_out=True)

    def _families(self, held_out: bool) -> list[Metric]:
        kind = GaugeMetricFamily if held_out else CounterMetricFamily
        prefix, when = ("semcomp_held_out", "on held-out rows") if held_out else ("semcomp", "in service")
        names = ["model", "revision"]
        rows = kind(f"{prefix}_predictions", f"Texts or pairs judged {when}.", labels=names)
        labels = kind(f"{prefix}_labels", f"Labels given {when}.", labels=[*names, "label"])
        abstentions = kind(f"{prefix}_abstentions", f"Texts left with no label {when}.", labels=[*names, "kind"])
        confidence = HistogramMetricFamily(f"{prefix}_confidence", f"The highest probability {when}.", labels=names)
        bounds = [*map(str, CONFIDENCE_BOUNDS[:-1]), "+Inf"]
        for model, traffic in self.traffic.items():
            counts, values = traffic.held_out if held_out else traffic.served, [model, traffic.revision]
            if held_out and not counts.rows:
                continue
            rows.add_metric(values, counts.rows)
            for label, count in traffic.by_series(counts.labels).items():
                labels.add_metric([*values, label], count)
            for reason, count in counts.abstentions.items():
                abstentions.add_metric([*values, reason], count)
            buckets = list(zip(bounds, accumulate(counts.confidence), strict=True))
            confidence.add_metric(values, buckets, counts.confidence_sum)
        return [rows, labels, abstentions, confidence]
