"""Middleware for Serve's own HTTP proxy, which stands before the gateways and otherwise answers in plain text."""

import asyncio
from contextlib import suppress

from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.config import HTTP_PROTOCOLS

from semcomp_serving.errors import ApiError, unavailable
from semcomp_serving.http.connections import ClosingProtocol
from semcomp_serving.http.watchdog import SMALL_BYTES
from semcomp_serving.ray.coalescing import BODY, Coalescer

_PASSED = {b"host", b"origin", b"authorization", b"content-length", b"content-type", b"x-request-id"}
"""Other headers would let a client steer the proxy's routing and timeouts, and it fails on bytes that are not text."""
_PROXY_ROUTES = ("/-/healthz", "/-/routes")
_HEALTH_TIMEOUT = b"x-request-timeout-seconds", b"12"
"""A little over what a gateway gives its models."""
_NO_TIMEOUT = b"x-request-timeout-seconds", b"0"
"""For a large body, to which a gateway gives more time than the proxy would."""


class ProxyMiddleware:
    """When a gateway is starting, overrun or lost, the client still gets an error that it can read and retry.

    A request is sent twice at most, for its texts may be what killed the gateway.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app, self.coalescer = app, Coalescer(app)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close"})
        if scope["path"] in _PROXY_ROUTES:
            return await self.app(scope, receive, send)
        if not scope["path"].startswith("/"):
            return await ApiError(404, "route_not_found", "Not Found.").response()(scope, receive, send)
        scope["headers"] = [(name, value) for name, value in scope["headers"] if name in _PASSED and value.isascii()]
        if scope["path"] == "/health":
            scope["headers"].append(_HEALTH_TIMEOUT)
        elif scope["method"] == "POST" and not 0 < _body_bytes(scope) <= SMALL_BYTES:
            scope["headers"].append(_NO_TIMEOUT)
        received = await _start_of_body(scope, receive)
        if received and received[0]["type"] == "http.request" and not received[0].get("more_body"):
            scope[BODY] = received.pop()
        status = await _forward(self.coalescer, scope, received, receive, send)
        if status in (None, 500, 503) and not (received and received[-1]["type"] == "http.disconnect"):
            status = await _forward(self.app, scope, received, receive, send)
        if status != 200:
            overrun = ApiError(429, "queue_full", "The gateway's queue is full; try again.")
            error = overrun if status == 429 else unavailable("The gateway is starting or was lost")
            await error.response()(scope, receive, send)


async def _forward(app: ASGIApp, scope: Scope, received: list[Message], receive: Receive, send: Send) -> int | None:
    """200 if the client has been given a gateway's answer, and otherwise the status of the proxy's own, if any."""
    unread, status = received[::-1], None

    async def recorded() -> Message:
        if unread:
            return unread.pop()
        received.append(message := await receive())
        return message

    async def checked(message: Message) -> None:
        nonlocal status
        if message["type"] == "http.response.start":
            status = message["status"]
            if status < 400 or (b"content-type", b"application/json") in map(tuple, message["headers"]):
                status = 200
        if status == 200:
            await send(message)

    await app(dict(scope), recorded, checked)
    return status


def _body_bytes(scope: Scope) -> int:
    """0 if it comes in chunks."""
    return int(dict(scope["headers"]).get(b"content-length", 0))


async def _start_of_body(scope: Scope, receive: Receive) -> list[Message]:
    """Of a small body, if it comes at once. The gateway alone says how long one may take."""
    if 0 < _body_bytes(scope) <= SMALL_BYTES:
        with suppress(TimeoutError):
            async with asyncio.timeout(0.1):
                return [await receive()]
    return []


def middleware() -> list[Middleware]:
    """What `RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH` names. The proxy calls it before it starts uvicorn."""
    # Serve has no setting for uvicorn's protocol.
    HTTP_PROTOCOLS["auto"] = f"{ClosingProtocol.__module__}:{ClosingProtocol.__name__}"
    return [Middleware(ProxyMiddleware)]
