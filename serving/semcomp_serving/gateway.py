"""The deployment that takes HTTP requests."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from fastapi import FastAPI
from prometheus_client import Metric
from ray import serve

from semcomp_serving.config import ServerConfig
from semcomp_serving.handler import Handler
from semcomp_serving.listening import listen_on_own_address
from semcomp_serving.metrics import Scrape
from semcomp_serving.routes import make_api

SCRAPE_SECONDS = 3
"""A model that takes longer to answer a scrape is shown as down, and a gateway is left out, so that the rest arrive."""


@serve.ingress()
class Gateway:
    def __init__(self, config: ServerConfig, handles: Mapping[str, Any], key: bytes | None) -> None:
        listen_on_own_address()
        self.context, self.handles = serve.get_replica_context(), handles
        self.handler = Handler(config, handles, key)
        self.peers = serve.get_deployment_handle(self.context.deployment, self.context.app_name, _check_exists=False)

    def __serve_build_asgi_app__(self) -> FastAPI:
        return make_api(self.handler, self._scrape)

    async def families(self) -> dict[str, list[Metric]]:
        name = self.context.replica_id.unique_id
        return {name: self.handler.metrics.families(name)}

    async def drain(self) -> None:
        await self.handler.drain()

    async def _scrape(self) -> bytes:
        queues = self.handler.queues
        gateways, replicas, *facts = await asyncio.gather(
            _in_time(self.peers.broadcast("families").results_async(return_exceptions=True)),
            _in_time(asyncio.to_thread(self._replicas)),
            *(_in_time(queue.facts()) for queue in queues.values()),
        )
        up = {name: one is not None for name, one in zip(queues, facts, strict=True)}
        # Its own series need no call, so they are there however slow the others are.
        answers = [*(one for one in gateways or () if isinstance(one, dict)), await self.families()]
        return Scrape({name: own for one in answers for name, own in one.items()}.values(), up, replicas or {}).text()

    def _replicas(self) -> dict[str, int]:
        deployments = serve.status().applications[self.context.app_name].deployments
        return {
            name: deployments[handle.deployment_name].replica_states.get("RUNNING", 0)
            for name, handle in self.handles.items()
        }


async def _in_time(call: Any) -> Any:
    with suppress(TimeoutError, KeyError):
        return await asyncio.wait_for(call, SCRAPE_SECONDS)
