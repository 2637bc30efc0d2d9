"""Stops the requests whose time is up, or whose clients have left."""

import asyncio
import time
from dataclasses import dataclass

from starlette.types import Receive

from semcomp_serving.errors import ApiError, hung_up, unavailable

SMALL_BYTES = 1 << 16
"""A body's answer may take `limits.seconds` for each so many of its bytes."""
_MOST_PERIODS = 20
"""Of 30 seconds, these make the ten minutes for which OpenAI's client waits."""
_ROUND_SECONDS = 0.05


@dataclass(eq=False, slots=True)
class Watched:
    task: asyncio.Task
    receive: Receive
    since: float
    """When it arrived, and later when its body had."""
    seconds: float
    """How long it has from then."""
    has_body: bool = False
    listener: asyncio.Task | None = None
    stopped_by: ApiError | None = None

    def stop(self, error: ApiError) -> None:
        if not self.stopped_by:
            self.stopped_by = error
            self.task.cancel()


class Watchdog:
    """It makes rounds, since a timer and a listener for each request would cost more than most requests do."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.loop = seconds, asyncio.get_running_loop()
        self.requests: set[Watched] = set()
        self.timer: asyncio.TimerHandle | None = None

    def watch(self, receive: Receive, since: float) -> Watched:
        """To stop the request, the calling task is cancelled."""
        task = asyncio.current_task(self.loop)
        assert task
        self.requests.add(request := Watched(task, receive, since, self.seconds))
        if not self.timer:
            self.timer = self.loop.call_later(_ROUND_SECONDS, self._round)
        return request

    def await_answer(self, request: Watched, body_bytes: int) -> None:
        request.has_body, request.since = True, time.perf_counter()
        request.seconds = self.seconds * min(max(1, body_bytes / SMALL_BYTES), _MOST_PERIODS)

    def hurry(self) -> None:
        """The requests in hand get `seconds` more, at most."""
        for request in self.requests:
            request.seconds = min(request.seconds, time.perf_counter() - request.since + self.seconds)

    def release(self, request: Watched) -> None:
        self.requests.remove(request)
        if request.listener:
            request.listener.cancel()

    def _round(self) -> None:
        now = time.perf_counter()
        for request in self.requests:
            if now - request.since > request.seconds:
                late = unavailable(f"The model gave no answer in {round(request.seconds, 1):g} seconds")
                slow = ApiError(408, "slow_body", f"The body took over {self.seconds:g} seconds.")
                request.stop(late if request.has_body else slow)
            elif request.has_body and not request.listener:
                request.listener = self.loop.create_task(_listen(request))
        self.timer = self.loop.call_later(_ROUND_SECONDS, self._round) if self.requests else None


async def _listen(request: Watched) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    request.stop(hung_up())
