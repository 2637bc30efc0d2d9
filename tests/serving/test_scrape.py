"""A scrape outlasts a gateway that does not answer."""

import asyncio
from types import SimpleNamespace

import pytest

from semcomp_serving.metrics import Metrics
from semcomp_serving.ray import gateway
from support.servers import total


def counted(name, requests):
    (metrics := Metrics()).requests.labels("model", "/embed", "200").inc(requests)
    return {name: metrics.families(name)}


@pytest.mark.parametrize(("delay", "expected"), [(0, 3 + 4), (60, 3)])
def test_its_own_series_come_once_however_slow_the_others_are(monkeypatch, delay, expected):
    monkeypatch.setattr(gateway, "SCRAPE_SECONDS", 0.5)
    answers = [counted("own", 2), counted("other", 4), ConnectionError()]
    call = SimpleNamespace(results_async=lambda return_exceptions: asyncio.sleep(delay, answers))
    own = SimpleNamespace(handler=SimpleNamespace(queues={}), peers=SimpleNamespace(broadcast=lambda method: call))
    own._replicas, own.families = dict, lambda: asyncio.sleep(0, counted("own", 3))
    assert total(asyncio.run(gateway.Gateway._scrape(own)).decode(), "requests_total") == expected
