"""The servers that serving.py compares semcomp's with. Each prints its address as JSON, and runs until SIGTERM.

python benchmarks/serving_peers.py PEER MODEL
"""

import base64
import json
import signal
import sys
from collections.abc import Callable
from typing import Any

import orjson

from semcomp_serving.http.listening import bound_socket, listen_on_node_address, reserved_port

HOST = "127.0.0.1"
_DIRECT_PORT = "RAY_SERVE_DIRECT_INGRESS_MIN_HTTP_PORT"


def _announce(port: int) -> None:
    print(json.dumps({"url": f"http://{HOST}:{port}"}), flush=True)


def nothing(options: dict[str, str]) -> None:
    """A Serve handler that does nothing, with Serve's options as semcomp sets them, and these, but no middleware."""
    from semcomp_platform.runtime.cluster import Cluster

    with Cluster() as cluster, reserved_port(HOST, 0) as port:
        cluster.start()
        from ray import serve

        from semcomp_serving.app import ENVIRONMENT, LOGGING

        variables = {key: value for key, value in ENVIRONMENT.items() if "CALLBACK" not in key} | options
        tuned = {"runtime_env": {"env_vars": variables}}

        @serve.deployment(max_ongoing_requests=1024, logging_config=LOGGING, ray_actor_options=dict(tuned))
        class Nothing:
            def __init__(self) -> None:
                listen_on_node_address()

            async def __call__(self, request: object) -> str:
                return ""

        serve.start(http_options={"host": HOST, "port": port}, logging_config=LOGGING, controller_options=tuned)
        serve.run(Nothing.bind())
        signal.signal(signal.SIGTERM, lambda *_: None)
        _announce(int(options.get(_DIRECT_PORT, port)))
        signal.pause()


def _encoder(name: str) -> Callable[[list[str]], dict[str, Any]]:
    import torch

    import semcomp

    torch.set_num_threads(1)
    model = semcomp.load(name)
    model.encode(["a few words"])
    return lambda texts: {"data": [{"embedding": base64.b64encode(row.data).decode()} for row in model.encode(texts)]}


def _under_uvicorn(app: Any) -> None:
    import uvicorn

    with bound_socket(HOST, 0) as listener:
        listener.listen()
        _announce(listener.getsockname()[1])
        uvicorn.Server(uvicorn.Config(app, lifespan="off", log_level="error", access_log=False)).run([listener])


def bare(name: str) -> None:
    """The least that can call `encode`: an ASGI function with no routes, checks or metrics."""
    encode = _encoder(name)

    async def app(scope: dict, receive: Callable, send: Callable) -> None:
        body = (message := await receive())["body"]
        while message.get("more_body"):
            body += (message := await receive())["body"]
        answer = orjson.dumps(encode(orjson.loads(body)["input"]))
        await send(
            {"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"%d" % len(answer))]}
        )
        await send({"type": "http.response.body", "body": answer})

    _under_uvicorn(app)


def fastapi(name: str) -> None:
    """What most people would write: a FastAPI route that calls `encode`."""
    from fastapi import FastAPI
    from pydantic import BaseModel

    app, encode = FastAPI(), _encoder(name)

    class Request(BaseModel):
        input: list[str]

    @app.post("/v1/embeddings")
    async def embeddings(request: Request) -> dict[str, Any]:
        return encode(request.input)

    _under_uvicorn(app)


_OPTIMIZED = {"RAY_SERVE_THROUGHPUT_OPTIMIZED": "1"}
PEERS: dict[str, Callable[[str], None]] = {
    "nothing": lambda _: nothing({}),
    "nothing_optimized": lambda _: nothing(_OPTIMIZED),
    "nothing_direct": lambda _: nothing(_OPTIMIZED | {_DIRECT_PORT: "30000"}),
    "uvicorn": bare,
    "fastapi": fastapi,
}

if __name__ == "__main__":
    PEERS[sys.argv[1]](sys.argv[2])
