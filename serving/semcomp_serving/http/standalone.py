"""The application under uvicorn, with every model in this process and no Ray."""

import asyncio
import logging
import socket
import threading
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager

import uvicorn
from uvicorn.loops.auto import auto_loop_factory

from semcomp.errors import UserError
from semcomp_serving.batching.index_replica import open_replica
from semcomp_serving.batching.replica import Replica
from semcomp_serving.config import DeploymentConfig, Limits, ServerConfig
from semcomp_serving.http.connections import ClosingProtocol
from semcomp_serving.http.handler import Handler, key_digest
from semcomp_serving.http.routes import make_app
from semcomp_serving.metrics import SCRAPE_SECONDS, Scrape, in_time
from semcomp_serving.process import starting

_KEEP_ALIVE_SECONDS = 90
"""As in Serve's proxy: longer than load balancers commonly keep an idle connection."""

log = logging.getLogger(__name__)


@contextmanager
def serving(config: ServerConfig, host: str, listener: socket.socket) -> Iterator[None]:
    """The block starts when every model answers on `listener`, a socket bound to `host`. A thread serves it."""
    if config.gateways > 1 or any(model.max_replicas > 1 for model in config.models):
        raise UserError("A standalone server is one process; start several, and leave out gateways and replicas.")
    with starting():
        replicas = {model.name: _replica(model, config.limits) for model in config.models}
    started, stopping = Future[None](), Future[None]()

    def run() -> None:
        try:
            with asyncio.Runner(loop_factory=auto_loop_factory()) as runner:
                runner.run(_serve(config, replicas, host, listener, started, stopping))
        except BaseException as error:
            if started.done():
                raise
            started.set_exception(error)

    (thread := threading.Thread(target=run, name="http", daemon=True)).start()
    try:
        started.result()
        yield
        log.info("Finishing the requests in hand.")
    finally:
        stopping.set_result(None)
    thread.join()


def _replica(model: DeploymentConfig, limits: Limits) -> Replica:
    if model.gpus:
        import torch

        if not torch.cuda.is_available():
            raise UserError(f"The model {model.name!r} asks for a GPU, and PyTorch finds none; leave out gpus.")
    return open_replica(model, limits)


async def _serve(
    config: ServerConfig,
    replicas: Mapping[str, Replica],
    host: str,
    listener: socket.socket,
    started: Future,
    stopping: Future,
) -> None:
    handler, name = Handler(config, replicas, key_digest(), host), uuid.uuid4().hex[:8]

    async def scrape() -> bytes:
        answers = await asyncio.gather(*(in_time(queue.is_up(), SCRAPE_SECONDS) for queue in handler.queues.values()))
        up = dict(zip(handler.queues, map(bool, answers), strict=True))
        return Scrape([handler.metrics.families(name)], up, dict.fromkeys(up, 1)).text()

    options = uvicorn.Config(
        make_app(handler, scrape),
        http=ClosingProtocol,
        ws="none",
        lifespan="off",
        log_config=None,
        log_level=logging.ERROR,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=int(config.limits.seconds) + 1,
    )
    server = uvicorn.Server(options)
    running = asyncio.create_task(server.serve([listener]))
    watching = [asyncio.create_task(replica.watch()) for replica in replicas.values()]
    while not (server.started or running.done()):
        await asyncio.sleep(0.005)
    if server.started:
        started.set_result(None)
        await asyncio.wrap_future(stopping)
        await handler.drain()
    server.should_exit = True
    for task in watching:
        task.cancel()
    await running
