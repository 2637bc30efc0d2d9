"""How small requests cross from Serve's proxy to a gateway, which costs several times what a short text does.

One that comes alone carries its body in its scope. Under load, those that arrive together are coalesced, and cross as
one. Both use keys of their own in ASGI's scopes and messages, which no client can set.
"""

import asyncio
import logging
from dataclasses import dataclass, field

from starlette.types import ASGIApp, Message, Receive, Scope, Send

FILL_SECONDS = 0.004
MOST_REQUESTS = 128
MOST_BYTES = 1 << 14
"""Of a body in a group, whose answer would hold up the others if it were long."""
BODY = "semcomp.body"
"""In a scope: the message with a small request's whole body."""
_GROUP, _ANSWERS, _HUNG_UP = "semcomp.group", "semcomp.answers", "semcomp.hung_up"

log = logging.getLogger(__name__)


@dataclass
class _Group:
    """An answer is the request's ASGI messages, of which there are none if the gateway was lost."""

    scopes: list[Scope] = field(default_factory=list)
    answers: list[asyncio.Future[list[Message]]] = field(default_factory=list)
    news: asyncio.Queue[Message] = field(default_factory=asyncio.Queue)


class Coalescer:
    """In the proxy."""

    def __init__(self, app: ASGIApp) -> None:
        self.app, self.filling = app, _Group()
        self.unanswered: set[Send] = set()
        self.under_way: set[asyncio.Task] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if BODY not in scope or len(scope[BODY]["body"]) > MOST_BYTES:
            return await self.app(scope, receive, send)

        async def answer(message: Message) -> None:
            # The client's next request can arrive while Serve is still clearing up after this one.
            self.unanswered.discard(send)
            await send(message)

        self.unanswered.add(send)
        try:
            if len(self.unanswered) == 1:
                return await self.app(scope, receive, answer)
            for message in await self._in_group(scope, receive):
                await answer(message)
        finally:
            self.unanswered.discard(send)

    async def _in_group(self, scope: Scope, receive: Receive) -> list[Message]:
        if len(self.filling.scopes) in (0, MOST_REQUESTS):
            self.filling = _Group()
            self.under_way.add(task := asyncio.create_task(self._send(self.filling)))
            task.add_done_callback(self.under_way.discard)
        group, index = self.filling, len(self.filling.scopes)
        group.scopes.append(scope)
        group.answers.append(answer := asyncio.Future[list[Message]]())
        hung_up: asyncio.Future = asyncio.ensure_future(receive())
        await asyncio.wait([answer, hung_up], return_when=asyncio.FIRST_COMPLETED)
        hung_up.cancel()
        if answer.done():
            return answer.result()
        group.news.put_nowait({"type": "http.request", "body": b"", "more_body": True, _HUNG_UP: index})
        return []

    async def _send(self, group: _Group) -> None:
        async def hand_out(message: Message) -> None:
            for index, messages in message.get(_ANSWERS, ()):
                group.answers[index].set_result(messages)

        await asyncio.sleep(FILL_SECONDS)
        if self.filling is group:
            self.filling = _Group()
        try:
            await self.app({**group.scopes[0], "headers": [], _GROUP: group.scopes}, group.news.get, hand_out)
        finally:
            for answer in group.answers:
                if not answer.done():
                    answer.set_result([])


class GroupSplitter:
    """In the gateway. Each request goes through the whole application, and none waits for another's answer."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if _GROUP in scope:
            return await self._split(scope[_GROUP], receive, send)
        if BODY not in scope:
            return await self.app(scope, receive, send)
        # Serve would call the proxy even so, and has no setting against that. It cancels a request whose client leaves.
        receive._receive_asgi_messages = lambda _: asyncio.Future()  # type: ignore[attr-defined]
        await self._answer(scope, send)

    async def _answer(self, scope: Scope, send: Send) -> None:
        async def receive() -> Message:
            return scope.pop(BODY, None) or await asyncio.Future()

        await self.app(scope, receive, send)

    async def _messages(self, scope: Scope) -> list[Message]:
        messages = list[Message]()

        async def keep(message: Message) -> None:
            messages.append(message)

        try:
            await self._answer(scope, keep)
        except Exception:
            # The application has given its 500 already.
            log.exception("A request failed.")
        return messages

    async def _split(self, scopes: list[Scope], receive: Receive, send: Send) -> None:
        tasks = [asyncio.create_task(self._messages(scope)) for scope in scopes]
        waiting = {task: index for index, task in enumerate(tasks)}

        async def follow() -> None:
            while _HUNG_UP in (message := await receive()):
                tasks[message[_HUNG_UP]].cancel()

        following = asyncio.create_task(follow())
        try:
            await send({"type": "http.response.start", "status": 200, "headers": []})
            while waiting:
                done, _ = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
                answers = [(waiting.pop(task), [] if task.cancelled() else task.result()) for task in done]
                await send({"type": "http.response.body", "body": b"", "more_body": bool(waiting), _ANSWERS: answers})
        finally:
            for left in (following, *waiting):
                left.cancel()
