"""Answers as JSON. A long one is written and sent in turns, between which the event loop serves other requests."""

import asyncio
import base64
import time
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

import orjson
from starlette.types import Send

Chunks = list[bytes]
_TURN_SECONDS = 0.002
_last_turn = _last_short_answer = -float("inf")


def _plain(value: object) -> object:
    """What a user's column may hold and orjson does not write. pandas has subclasses of the dates that it does."""
    match value:
        case bytes():
            return base64.b64encode(value).decode()
        case Decimal():
            return orjson.Fragment(str(value))
        case timedelta():
            return value.total_seconds()
        case date():
            return value.isoformat()
    return str(value)


def dumps(value: object) -> bytes:
    return orjson.dumps(value, _plain, option=orjson.OPT_SERIALIZE_NUMPY)


async def _next_turn() -> None:
    """All answers together take half the time at most, for the model's thread needs the GIL too.

    They take a fifth while short answers are being given, each of which costs Serve many turns of the event loop.
    """
    global _last_turn
    now = time.perf_counter()
    share = 0.2 if now - _last_short_answer < 1 else 0.5
    _last_turn = max(now + _TURN_SECONDS, _last_turn + _TURN_SECONDS / share)
    await asyncio.sleep(_last_turn - now)


def _fragments(items: Iterable[Any], inner: str | None) -> Iterator[bytes]:
    comma = b""
    for item in items:
        if inner:
            nested = item.pop(inner)
            yield b'%b%b,"%b":[' % (comma, dumps(item)[:-1], inner.encode())
            yield from _fragments(nested, None)
            yield b"]}"
        else:
            yield comma + dumps(item)
        comma = b","


async def array(items: Iterable[object], before: bytes = b"", after: bytes = b"", inner: str | None = None) -> Chunks:
    """A chunk for each turn. `inner` is the key of an array in each item, which may take several turns itself."""
    chunks, written, began = Chunks(), [before, b"["], time.perf_counter()
    for fragment in _fragments(items, inner):
        written.append(fragment)
        if time.perf_counter() - began > _TURN_SECONDS:
            chunks.append(b"".join(written))
            await _next_turn()
            written, began = [], time.perf_counter()
    return [*chunks, b"".join([*written, b"]", after])]


async def respond(send: Send, chunks: Chunks) -> None:
    global _last_short_answer
    if len(chunks) == 1:
        _last_short_answer = time.perf_counter()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % sum(map(len, chunks)))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    for chunk in chunks[:-1]:
        await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await asyncio.sleep(0)
    await send({"type": "http.response.body", "body": chunks[-1]})
