"""A gateway's request handler: the API key, the body, the limits, the model's queue, and the metrics."""

import asyncio
import hashlib
import hmac
import logging
import os
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from starlette.types import Receive, Scope, Send

from semcomp.errors import UserError
from semcomp_serving.batching.queueing import ModelQueue, Runner
from semcomp_serving.batching.work import Answer, Work, cut_to, strings_in
from semcomp_serving.config import ServerConfig
from semcomp_serving.errors import TOO_LONG, ApiError, hung_up, internal_error, unavailable
from semcomp_serving.http.answers import Ask
from semcomp_serving.http.json_text import Chunks, respond
from semcomp_serving.http.schemas import Asking, parsed
from semcomp_serving.http.search import SearchRequest
from semcomp_serving.http.sites import allowed_names
from semcomp_serving.http.watchdog import Watchdog
from semcomp_serving.metrics import Metrics

KEY = "SEMCOMP_API_KEY"

log = logging.getLogger(__name__)


def key_digest() -> bytes | None:
    """Read where the application is built, so that a node without the variable cannot serve without a key."""
    if (key := os.environ.get(KEY)) is None:
        return None
    if not (key := key.strip()) or not (key.isascii() and key.isprintable()):
        raise UserError(f"${KEY} is blank or is not printable ASCII; give it a key, or unset it to serve without one.")
    return hashlib.sha256(key.encode()).digest()


def _header(scope: Scope, name: bytes) -> bytes:
    for key, value in scope["headers"]:
        if key == name:
            return value
    return b""


class Handler:
    """It is made on the event loop that will call it. `host` is where the server listens."""

    def __init__(self, config: ServerConfig, runners: Mapping[str, Runner], key: bytes | None, host: str) -> None:
        self.limits, self.key, self.metrics = config.limits, key, Metrics()
        self.queues = {model.name: ModelQueue(model, runners[model.name], self.metrics) for model in config.models}
        self.indexes = [name for name in self.queues if runners[name].searches]
        self.watchdog, self.draining = Watchdog(config.limits.seconds), False
        self.allowed_hosts = allowed_names(config.allowed_hosts, host, bool(key))

    def admit(self, scope: Scope) -> None:
        if not self.key:
            return
        scheme, _, key = _header(scope, b"authorization").partition(b" ")
        if not (scheme.lower() == b"bearer" and hmac.compare_digest(hashlib.sha256(key.strip()).digest(), self.key)):
            raise ApiError(401, "invalid_api_key", "The API key is missing or wrong; send it as a bearer token.")

    def served(self, name: str | None, field: str = "model") -> str:
        if name is None:
            return next(iter(self.queues))
        if name not in self.queues:
            message = f"There is no model {name[:200]!r} here; choose one of {', '.join(self.queues)}."
            raise ApiError(404, "model_not_found", message, field)
        return name

    def _searched(self, asked: SearchRequest) -> str:
        if not self.indexes:
            raise ApiError(404, "index_not_found", "No index is served here; start semcomp serve INDEX.", "index")
        if (
            name := next((one for one in (asked.index, asked.model) if one is not None), self.indexes[0])
        ) not in self.indexes:
            message = f"There is no index {name[:200]!r} here; choose one of {', '.join(self.indexes)}."
            raise ApiError(404, "index_not_found", message, "index")
        self.served(asked.rerank, "rerank")
        return name

    async def handle(
        self,
        scope: Scope,
        receive: Receive,
        send: Send,
        kind: type[Asking],
        answer: Callable[[Any, Ask], Awaitable[Chunks]],
    ) -> None:
        """The key and the limit on size come before any parsing.

        A request that is refused before its model is known is counted under the model "".
        """
        began, model, error = time.perf_counter(), "", None
        watched = self.watchdog.watch(receive, began)
        try:
            self.admit(scope)
            if self.draining:
                raise unavailable("The server is shutting down")
            asked = parsed(kind, body := await self._body(scope, receive))
            self.watchdog.await_answer(watched, len(body))
            model = asked.model = (
                self._searched(asked) if isinstance(asked, SearchRequest) else self.served(asked.model)
            )
            if asked.truncate is None and self.queues[model].config.auto_truncate:
                asked.truncate = True
            chunks = await answer(asked, lambda work, other=model: self._ask(other, work))
        except ApiError as refusal:
            # Its traceback would keep the request's texts until the next garbage collection.
            error = refusal.with_traceback(None)
        except asyncio.CancelledError:
            error = watched.stopped_by or hung_up()
            if not watched.stopped_by or watched.task.uncancel():
                raise
        except Exception:
            log.exception("A request failed.")
            error = internal_error()
        finally:
            self.watchdog.release(watched)
            self.metrics.count(model, scope["path"], error.status if error else 200, time.perf_counter() - began)
            if error:
                self.metrics.errors.labels(model, error.code).inc()
        if error:
            return await error.response(kind.message_fields)(scope, receive, send)
        await respond(send, chunks)

    async def _body(self, scope: Scope, receive: Receive) -> bytes:
        most, chunks, size = self.limits.body_bytes, [], 0
        if int(_header(scope, b"content-length") or 0) <= most:
            message = await receive()
            while message["type"] == "http.request" and (size := size + len(message["body"])) <= most:
                chunks.append(message["body"])
                if not message.get("more_body"):
                    return b"".join(chunks)
                message = await receive()
            if size <= most:
                raise hung_up()
        raise ApiError(413, "body_too_large", f"The body is over the limit of {most:,} bytes; send it in parts.")

    async def _ask(self, model: str, work: Work) -> Answer:
        limits = self.limits
        if work.listed > (most := min(limits.texts, limits.explained_texts) if work.explain else limits.texts):
            message = f"{work.field} is over the limit of {most:,} texts; send it in parts."
            raise ApiError(413, "too_many_texts", message, work.field)
        if work.search:
            if work.search.top > limits.texts:
                raise ApiError(
                    413, "too_many_texts", f"top is over the limit of {limits.texts:,}; ask for fewer.", "top"
                )
            characters = min(limits.query_characters, limits.characters)
        else:
            work = work._replace(documents=await self.queues[model].has_documents(work))
            characters = limits.document_characters if work.documents else limits.characters
        for index, text in enumerate(work.texts):
            if any(len(cell) > characters for cell in strings_in(text)):
                if not work.truncate:
                    limit = f"over the limit of {characters:,} characters"
                    message = f"{work.name(index)} is {limit}; shorten it, or set truncate to true."
                    raise ApiError(400, TOO_LONG, message, work.name(index))
                work.texts[index] = cut_to(text, characters)
        answer = await self.queues[model](work)
        if work.operation in ("labels", "pairs"):
            await self._count(model, answer)
        return answer

    async def _count(self, model: str, answer: Answer) -> None:
        """A revision's first answer waits for its facts. Those of a replica that lags behind a new one are left out."""
        if not self.metrics.classifiers.of(model, answer.revision):
            await self.queues[model].facts()
        if traffic := self.metrics.classifiers.of(model, answer.revision):
            traffic.served.add(answer.values)

    async def facts(self) -> dict[str, dict[str, Any] | None]:
        """Of each model; None for one that does not answer."""
        return dict(zip(self.queues, await asyncio.gather(*(one.facts() for one in self.queues.values())), strict=True))

    async def up(self) -> dict[str, bool]:
        """Whether each model answers."""
        return dict(zip(self.queues, await asyncio.gather(*(one.is_up() for one in self.queues.values())), strict=True))

    async def drain(self) -> None:
        """Refuse new requests, and wait for those in hand, each of which has its time limit."""
        self.draining = True
        while self.watchdog.requests:
            self.watchdog.hurry()
            await asyncio.sleep(0.02)
