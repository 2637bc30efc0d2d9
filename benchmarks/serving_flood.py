"""Single texts and /health, beside clients that send large requests."""

import asyncio
import random
import time
from collections import Counter
from typing import Any

import aiohttp
import numpy as np
import orjson

FLOODERS = 4
FLOODS = {
    "long_texts": ("/v1/embeddings", 200, 480),
    "many_texts": ("/v1/embeddings", 2048, 47),
    "labels": ("/v1/predict", 17, 480),
    "phrases": ("/v1/phrases", 17, 480),
}
"""Each has a route, a number of texts, and the unpunctuated words in each."""


async def _flood(url: str, kind: str, texts: list[str], seconds: float) -> dict[str, Any]:
    route, count, length = FLOODS[kind]
    words, chosen = [word for text in texts for word in text.split() if word.isalpha()], random.Random(0)
    large = orjson.dumps({"input": [" ".join(chosen.choices(words, k=length)) for _ in range(count)]})
    statuses = {name: Counter[int]() for name in ("single", "health", "large")}
    latencies: dict[str, list[float]] = {name: [] for name in statuses}

    async with aiohttp.ClientSession(url, connector=aiohttp.TCPConnector(limit=0)) as session:

        async def ask(name: str, path: str, body: bytes | None = None) -> int:
            began = time.perf_counter()
            async with session.request("POST" if body else "GET", path, data=body) as response:
                async for _ in response.content.iter_any():
                    pass
            statuses[name][response.status] += 1
            latencies[name].append(time.perf_counter() - began)
            return response.status

        async def flood() -> None:
            while True:
                if await ask("large", route, large) != 200:
                    await asyncio.sleep(1)

        async with session.post(route, json={"input": "good"}) as trial:
            if trial.status == 400:
                return {}
        flooders = [asyncio.create_task(flood()) for _ in range(FLOODERS)]
        # They go by the clock, 50 a second, so that a stall counts against every request that it delays.
        async with asyncio.TaskGroup() as group:
            for index in range(int(50 * seconds)):
                group.create_task(ask("single", "/v1/embeddings", orjson.dumps({"input": texts[index % len(texts)]})))
                if index % 10 == 0:
                    group.create_task(ask("health", "/health"))
                await asyncio.sleep(0.02)
        for flooder in flooders:
            flooder.cancel()
        await asyncio.wait(flooders)
    p50, p99 = np.percentile(latencies["single"], [50, 99]) * 1e3
    result = {"p50_ms": round(float(p50), 1), "p99_ms": round(float(p99), 1)}
    result["health_max_ms"] = round(max(latencies["health"]) * 1e3, 1)
    return result | {name: dict(own) for name, own in statuses.items()}


def floods(url: str, texts: list[str], seconds: float) -> dict[str, dict[str, Any]]:
    """For each kind that the model takes, the latency of single texts, and the count of each status."""
    return {kind: result for kind in FLOODS if (result := asyncio.run(_flood(url, kind, texts, seconds)))}
