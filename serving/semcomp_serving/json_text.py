"""Answers as JSON. A long one is written and sent in turns, between which the event loop serves other requests."""

import asyncio
import time
from collections.abc import Iterable

import orjson
from starlette.types import Send

Chunks = list[bytes]
_TURN_SECONDS = 0.002


def dumps(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


async def array(items: Iterable[object], before: bytes = b"", after: bytes = b"") -> Chunks:
    """A chunk for each turn."""
    chunks, written, comma, began = Chunks(), [before, b"["], b"", time.perf_counter()
    for item in items:
        if time.perf_counter() - began > _TURN_SECONDS:
            chunks.append(b"".join(written))
            await asyncio.sleep(_TURN_SECONDS)
            written, began = [], time.perf_counter()
        written += comma, dumps(item)
        comma = b","
    return [*chunks, b"".join([*written, b"]", after])]


async def respond(send: Send, chunks: Chunks) -> None:
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % sum(map(len, chunks)))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    for chunk in chunks[:-1]:
        await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await asyncio.sleep(0)
    await send({"type": "http.response.body", "body": chunks[-1]})
