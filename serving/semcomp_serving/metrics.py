"""What a gateway counts. A replica in another process reports to it with its answers."""

import asyncio
from collections.abc import Awaitable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily

from semcomp_serving.monitoring import Classifiers

SCRAPE_SECONDS = 3
"""A model that takes longer to answer a scrape is shown as down, and a gateway is left out, so that the rest arrive."""
_SECONDS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        common: dict = {"namespace": "semcomp", "registry": registry}
        self.requests = Counter("requests", "Requests for a model's work.", ["model", "route", "status"], **common)
        self.errors = Counter("errors", "Those that were refused or failed.", ["model", "code"], **common)
        self.tokens = Counter("tokens", "Tokens encoded.", ["model"], **common)
        self.queued = Gauge("queued_requests", "Requests that wait for a replica.", ["model"], **common)
        self.request_seconds = Histogram(
            "request_seconds", "Latency, from arrival to answer.", ["model", "route"], buckets=_SECONDS, **common
        )
        self.queue_seconds = Histogram(
            "queue_seconds", "A request's wait for a replica to start on it.", ["model"], buckets=_SECONDS, **common
        )
        self.batch_texts = Histogram(
            "batch_texts", "Texts in a batch.", ["model"], buckets=[2**power for power in range(12)], **common
        )
        self.classifiers = Classifiers()
        registry.register(self.classifiers)
        self._series = cache(self._series_of)

    def _series_of(self, model: str, route: str, status: int) -> tuple[Counter, Histogram]:
        return self.requests.labels(model, route, status), self.request_seconds.labels(model, route)

    def count(self, model: str, route: str, status: int, seconds: float) -> None:
        requests, latency = self._series(model, route, status)
        requests.inc()
        latency.observe(seconds)

    def families(self, gateway: str) -> list[Metric]:
        """Each gateway has series of its own, so that one's restart is not taken for a reset of the sum."""
        families = list(self.registry.collect())
        for family in families:
            kept = (sample for sample in family.samples if not sample.name.endswith("_created"))
            family.samples = [sample._replace(labels=sample.labels | {"gateway": gateway}) for sample in kept]
        return families


class Scrape:
    """All gateways' series, and the state of each model."""

    def __init__(self, gateways: Iterable[list[Metric]], up: Mapping[str, bool], replicas: Mapping[str, int]) -> None:
        self.families: dict[str, Metric] = {}
        for families in gateways:
            for family in families:
                if (first := self.families.setdefault(family.name, family)) is not family:
                    first.samples += family.samples
        states = {"model_up": ("Whether the model answers.", up), "replicas": ("Running replicas.", replicas)}
        for name, (meaning, values) in states.items():
            self.families[name] = gauge = GaugeMetricFamily(f"semcomp_{name}", meaning, labels=["model"])
            for model, value in values.items():
                gauge.add_metric([model], value)

    def collect(self) -> Iterator[Metric]:
        return iter(self.families.values())

    def text(self) -> bytes:
        return generate_latest(self)


async def in_time(call: Awaitable[Any], seconds: float) -> Any:
    """None if it takes longer."""
    with suppress(TimeoutError):
        return await asyncio.wait_for(call, seconds)
