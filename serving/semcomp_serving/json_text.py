"""Answers as JSON."""

import asyncio
import time
from collections.abc import Iterable

import orjson

_TURN_SECONDS = 0.002


def dumps(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


async def array(items: Iterable[object]) -> orjson.Fragment:
    """A long one is written in turns, between which the event loop serves other requests."""
    written, began = [], time.perf_counter()
    for item in items:
        written.append(dumps(item))
        if time.perf_counter() - began > _TURN_SECONDS:
            await asyncio.sleep(0.001)
            began = time.perf_counter()
    return orjson.Fragment(b"[%b]" % b",".join(written))
