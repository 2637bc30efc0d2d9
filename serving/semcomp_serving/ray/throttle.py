"""Serve gives a gateway no backpressure, so long answers would pile up on their way to the proxy, before short ones."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

BYTES_PER_SECOND = 50e6


class Throttle:
    """All answers of several chunks share this rate."""

    def __init__(self, app: ASGIApp) -> None:
        self.app, self.turn = app, asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def throttled(message: Message) -> None:
            await send(message)
            if message.get("more_body") and message["body"]:
                async with self.turn:
                    await asyncio.sleep(len(message["body"]) / BYTES_PER_SECOND)

        await self.app(scope, receive, throttled)
