"""A model's queue in a gateway, which joins small requests into batches and cuts large ones into pieces."""

import asyncio
import contextvars
import time
from collections import defaultdict
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from semcomp.text.tokens import MOST_IN_ONE_PASS
from semcomp_serving.batching.pace import Pace
from semcomp_serving.batching.pieces import is_divisible, pieces
from semcomp_serving.batching.work import Answer, Done, Work, length_of
from semcomp_serving.config import DeploymentConfig
from semcomp_serving.errors import TOO_LONG, ApiError
from semcomp_serving.metrics import Metrics

SHORT_TOKENS = 256
"""A request of up to so many waits in the short lane."""
DOCUMENT_CHARACTERS = 4096
"""A longer text is a document, to a model that reads those whole."""
HEALTH_SECONDS = 10
_HURRIED_SECONDS = 10
"""For so long after a short request, batches are kept brief for the next one."""
_INLINE_SECONDS = 0.005
"""A batch that is expected to take less may run on the event loop."""
_TIMER_SECONDS = 0.001
"""The event loop keeps no finer time."""


class Runner(Protocol):
    """A model in this process, or its replicas in others. A failure is among the outcomes, and is never raised."""

    slots: int
    """How many batches it is given at once."""
    searches: int
    """How many searches it is given beside those; 0 unless it has an index."""

    def run_inline(self, works: list[Work]) -> Done | None:
        """None if it cannot run them on the caller's thread."""

    async def run(self, works: list[Work]) -> Done: ...

    async def describe(self) -> dict[str, Any] | None:
        """Its facts, if it encodes a few words."""


@dataclass(eq=False, slots=True)
class _Request:
    work: Work
    """What goes in its next batch: all of it, or a piece."""
    cost: int
    since: float
    """When that became ready."""
    lane: "_Lane"
    outcome: asyncio.Future[Answer | ApiError]
    rest: Generator[Work, Answer, Answer] | None = None
    started: bool = False


class _Lane:
    def __init__(self) -> None:
        self.waiting: dict[_Request, int] = {}
        """In order, each with the weight of all its texts."""
        self.weight = 0
        self.sent: set[asyncio.Task] = set()
        """Of a lane whose requests go one by one, those that are running."""

    def add(self, request: _Request, weight: int) -> None:
        self.waiting[request] = weight
        self.weight += weight

    def take(self, request: _Request) -> int:
        self.weight -= (weight := self.waiting.pop(request, 0))
        return weight


class ModelQueue:
    """Short requests wait in one lane and long ones in another, and the lanes take turns, a batch each.

    After each piece, a long request goes to the back of its lane, unless its caller has been cancelled. Documents
    and searches have a lane each, which takes no turn from the others.
    """

    def __init__(self, config: DeploymentConfig, runner: Runner, metrics: Metrics) -> None:
        self.config, self.runner, self.loop = config, runner, asyncio.get_running_loop()
        self.short, self.long = self.turns = _Lane(), _Lane()
        self.documents, self.searches = _Lane(), _Lane()
        self.paces = defaultdict[tuple[str, str, bool], Pace](lambda: Pace(config.batch_tokens))
        self.sent: set[asyncio.Task] = set()
        self.due: asyncio.Handle | None = None
        self.probe: asyncio.Task | None = None
        self.alone, self.answered_at, self.short_at = True, -float("inf"), -float("inf")
        self.demand = 0.0
        """Summed over all batches, the seconds that each waited and ran."""
        # Serve cancels the calls made in a request's context when its client hangs up; these serve others too.
        self.context = contextvars.Context()
        self.classifiers = metrics.classifiers
        self.queue_seconds = metrics.queue_seconds.labels(config.name)
        self.batch_texts, self.tokens = metrics.batch_texts.labels(config.name), metrics.tokens.labels(config.name)
        lanes = self.short, self.long, self.documents, self.searches
        metrics.queued.labels(config.name).set_function(lambda: sum(len(lane.waiting) for lane in lanes))

    async def has_documents(self, work: Work) -> bool:
        if all(length_of(text) <= DOCUMENT_CHARACTERS for text in work.texts):
            return False
        return bool((facts := await self.facts()) and facts["max_tokens"] > MOST_IN_ONE_PASS)

    async def __call__(self, work: Work) -> Answer:
        config, weight, cost = self.config, work.weight, work.cost
        if work.search or work.documents:
            lane = self.searches if work.search else self.documents
        else:
            lane = self.short if cost <= SHORT_TOKENS else self.long
        if lane.waiting and (len(lane.waiting) >= config.queue_requests or lane.weight + weight > config.queue_tokens):
            raise ApiError(429, "queue_full", "The model's queue is full; try again.")
        request = _Request(work, cost, time.perf_counter(), lane, self.loop.create_future())
        if lane is self.short:
            self.short_at = request.since
        if is_divisible(work) and cost > self._room(work):
            self._divide(request)
        lane.add(request, weight)
        self._send_soon()
        try:
            outcome = await request.outcome
        finally:
            lane.take(request)
        if isinstance(outcome, ApiError):
            raise outcome
        return outcome

    def _divide(self, request: _Request) -> None:
        request.rest = pieces(request.work, self._room)
        request.work = next(request.rest)
        request.cost = request.work.cost

    def _pace(self, work: Work) -> Pace:
        return self.paces[work.operation, work.stage if work.only_tokenizes else "compute", work.documents]

    def _room(self, work: Work) -> int:
        return self._pace(work).room(hurried=time.perf_counter() - self.short_at < _HURRIED_SECONDS)

    def _send_soon(self, finished: asyncio.Task | None = None) -> None:
        """Not at once, so that the requests which the event loop has already read join the batch."""
        for sent in (self.sent, self.documents.sent, self.searches.sent):
            sent.discard(finished)
        if not self.due:
            self.due = self.loop.call_soon(self._send, context=self.context)

    def _send_singly(self, lane: _Lane, most: int) -> None:
        while lane.waiting and len(lane.sent) < most:
            request = next(iter(lane.waiting))
            batch = {request: lane.take(request)}
            lane.sent.add(task := self.loop.create_task(self._run(batch, self._pace(request.work), request.cost)))
            task.add_done_callback(self._send_soon)

    def _send(self) -> None:
        self.due = None
        # A replica takes one document at a time.
        self._send_singly(self.documents, max(1, self.runner.slots // 2))
        self._send_singly(self.searches, self.runner.searches)
        lane, other = self.turns if self.turns[0].waiting else self.turns[::-1]
        if not lane.waiting or len(self.sent) >= self.runner.slots:
            return
        first = next(iter(lane.waiting))
        pace = self._pace(first.work)
        if (wait := self._filling(first, pace)) >= _TIMER_SECONDS and not other.waiting:
            self.due = self.loop.call_later(wait, self._send, context=self.context)
            return
        batch, cost = self._batch(lane, pace, self._room(first.work))
        self.turns, self.alone = (other, lane), len(batch) == 1 and not self.sent
        works = [request.work for request in batch]
        if pace.seconds(cost) < _INLINE_SECONDS and (done := self.runner.run_inline(works)):
            self._finish(batch, done, pace, cost)
        else:
            self.sent.add(task := self.loop.create_task(self._run(batch, pace, cost)))
            task.add_done_callback(self._send_soon)
        if lane.waiting or other.waiting:
            self._send_soon()

    def _filling(self, first: _Request, pace: Pace) -> float:
        """How much longer a batch may fill. To wait longer than a call takes would cost more than it saves."""
        if first.lane is self.long or first.lane.weight >= self._room(first.work) or (self.alone and not self.sent):
            return 0
        return first.since + min(self.config.batch_seconds, pace.quickest) - time.perf_counter()

    def _batch(self, lane: _Lane, pace: Pace, room: int) -> tuple[dict[_Request, int], int]:
        """The lane's first requests of one kind, each with its weight; and their cost."""
        chosen, cost = list[_Request](), 0
        for request in lane.waiting:
            if self._pace(request.work) is pace:
                if chosen and cost + request.cost > room:
                    break
                chosen.append(request)
                cost += request.cost
        return {request: lane.take(request) for request in chosen}, cost

    async def _run(self, batch: dict[_Request, int], pace: Pace, cost: int) -> None:
        self._finish(batch, await self.runner.run([request.work for request in batch]), pace, cost)

    def _finish(self, batch: dict[_Request, int], done: Done, pace: Pace, cost: int) -> None:
        now, texts, tokens, answered = time.perf_counter(), 0, 0, 0
        self.demand += now - next(iter(batch)).since
        for (request, weight), outcome in zip(batch.items(), done.outcomes, strict=True):
            if not request.started:
                request.started = True
                self.queue_seconds.observe(max(0, now - done.seconds - request.since))
            if isinstance(outcome, Answer) and outcome.tokens:
                answered += 1
                if not request.work.only_tokenizes:
                    texts, tokens = texts + len(request.work.texts), tokens + outcome.tokens
            if not request.outcome.done():
                self._advance(request, weight, outcome, now)
        if answered == len(batch):
            pace.observe(cost, done.seconds)
        if texts:
            self.answered_at = now
            self.batch_texts.observe(texts)
            self.tokens.inc(tokens)

    def _advance(self, request: _Request, weight: int, outcome: Answer | ApiError, now: float) -> None:
        if request.rest is None and request.work.covers and isinstance(outcome, ApiError) and outcome.code == TOO_LONG:
            self._divide(request)
        elif request.rest is None or isinstance(outcome, ApiError):
            return request.outcome.set_result(outcome)
        else:
            try:
                request.work = request.rest.send(outcome)
            except StopIteration as whole:
                return request.outcome.set_result(whole.value)
        request.cost, request.since = request.work.cost, now
        request.lane.add(request, weight)

    async def facts(self) -> dict[str, Any] | None:
        """What a replica says of itself after encoding a few words, ahead of the queue. Callers share one probe."""
        if not self.probe or self.probe.done():
            self.probe = self.loop.create_task(self._probe(), context=contextvars.Context())
        return await asyncio.shield(self.probe)

    async def _probe(self) -> dict[str, Any] | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(HEALTH_SECONDS):
                if facts := await self.runner.describe():
                    self.answered_at = time.perf_counter()
                    self.classifiers.follow(self.config.name, facts)
                return facts
        return None

    async def is_up(self) -> bool:
        """A model that is at work is judged by its last answer, so that this waits for no batch."""
        if self.sent and time.perf_counter() - self.answered_at < HEALTH_SECONDS:
            return True
        return await self.facts() is not None
