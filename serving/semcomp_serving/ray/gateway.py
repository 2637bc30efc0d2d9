"""The Serve deployment that takes HTTP requests."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any

from prometheus_client import Metric
from ray import serve
from starlette.types import ASGIApp

from semcomp_serving.batching.index_replica import open_replica
from semcomp_serving.batching.queueing import Runner
from semcomp_serving.config import ServerConfig
from semcomp_serving.http.handler import Handler
from semcomp_serving.http.listening import listen_on_node_address, proxy_host
from semcomp_serving.http.routes import make_app
from semcomp_serving.metrics import SCRAPE_SECONDS, Scrape, in_time
from semcomp_serving.process import starting
from semcomp_serving.ray.autoscaling import BATCHES
from semcomp_serving.ray.coalescing import GroupSplitter
from semcomp_serving.ray.remote import RemoteModel
from semcomp_serving.ray.throttle import Throttle


@serve.ingress()
class Gateway:
    """It holds the first model itself, unless `handles` has that one too. `searches` are those of each `Runner`."""

    async def __init__(  # type: ignore[misc]
        self, config: ServerConfig, handles: Mapping[str, Any], searches: Mapping[str, int], key: bytes | None
    ) -> None:
        listen_on_node_address()
        self.context, self.handles, first = serve.get_replica_context(), handles, config.models[0]
        runners: dict[str, Runner] = {
            one.name: RemoteModel(one, config.limits, handles[one.name], searches[one.name])
            for one in config.models
            if one.name in handles
        }
        if first.name not in handles:
            with starting():
                runners[first.name] = replica = await asyncio.to_thread(open_replica, first, config.limits)
            self.watching = asyncio.create_task(replica.watch())
        self.handler = Handler(config, runners, key, await asyncio.to_thread(proxy_host))
        self.reported = time.perf_counter(), 0.0
        self.peers = serve.get_deployment_handle(self.context.deployment, self.context.app_name, _check_exists=False)

    def __serve_build_asgi_app__(self) -> ASGIApp:
        return Throttle(GroupSplitter(make_app(self.handler, self._scrape)))

    async def record_autoscaling_stats(self) -> dict[str, float]:
        """By Little's law, the seconds that batches spent here in each second are their mean number."""
        then, before = self.reported
        now, demand = self.reported = time.perf_counter(), self.handler.queues[self.handler.served(None)].demand
        return {BATCHES: (demand - before) / (now - then)}

    async def families(self) -> dict[str, list[Metric]]:
        name = self.context.replica_id.unique_id
        return {name: self.handler.metrics.families(name)}

    async def drain(self) -> None:
        await self.handler.drain()

    async def _scrape(self) -> bytes:
        queues = self.handler.queues
        gateways, replicas, *up = await asyncio.gather(
            in_time(self.peers.broadcast("families").results_async(return_exceptions=True), SCRAPE_SECONDS),
            in_time(asyncio.to_thread(self._replicas), SCRAPE_SECONDS),
            *(in_time(queue.is_up(), SCRAPE_SECONDS) for queue in queues.values()),
        )
        # Its own series need no call, so they are there however slow the others are.
        answers = [*(one for one in gateways or () if isinstance(one, dict)), await self.families()]
        families = {name: series for one in answers for name, series in one.items()}
        return Scrape(families.values(), dict(zip(queues, map(bool, up), strict=True)), replicas or {}).text()

    def _replicas(self) -> dict[str, int]:
        if not (application := serve.status().applications.get(self.context.app_name)):
            return {}
        names = dict.fromkeys(self.handler.queues, self.context.deployment)
        names |= {model: handle.deployment_name for model, handle in self.handles.items()}
        return {
            model: application.deployments[name].replica_states.get("RUNNING", 0)
            for model, name in names.items()
            if name in application.deployments
        }
