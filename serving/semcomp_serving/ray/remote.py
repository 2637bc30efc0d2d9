"""A model whose replicas are a Serve deployment of their own."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

from semcomp_serving.batching.index_replica import open_replica
from semcomp_serving.batching.work import Done, Work
from semcomp_serving.config import DeploymentConfig, Limits
from semcomp_serving.errors import unavailable
from semcomp_serving.http.listening import listen_on_node_address
from semcomp_serving.process import starting

BATCHES_PER_REPLICA = 2
"""One runs while the next is on its way."""
_DOCUMENT_TIMES = 20
"""A document may take so many times `limits.seconds`, as the answer to a large body may."""

log = logging.getLogger(__name__)


class ModelDeployment:
    """The replicas' end."""

    async def __init__(self, config: DeploymentConfig, limits: Limits) -> None:  # type: ignore[misc]
        listen_on_node_address()
        with starting():
            self.replica = await asyncio.to_thread(open_replica, config, limits)
        self.watching = asyncio.create_task(self.replica.watch())

    async def run(self, works: list[Work]) -> Done:
        return await self.replica.run(works)

    async def describe(self) -> dict[str, Any] | None:
        return await self.replica.describe()


class RemoteModel:
    """A gateway's end."""

    def __init__(self, config: DeploymentConfig, limits: Limits, handle: Any, searches: int) -> None:
        self.name, self.seconds, self.handle = config.name, limits.seconds, handle
        self.slots, self.searches = BATCHES_PER_REPLICA * config.max_replicas, searches

    def run_inline(self, works: list[Work]) -> None:
        return None

    async def run(self, works: list[Work]) -> Done:
        seconds = self.seconds * (_DOCUMENT_TIMES if works[0].documents else 1)
        with suppress(TimeoutError):
            if done := await asyncio.wait_for(self._call("run", works), seconds):
                return done
        return Done([unavailable("The model's replica was lost") for _ in works], 0)

    async def describe(self) -> dict[str, Any] | None:
        return await self._call("describe")

    async def _call(self, method: str, *arguments: object) -> Any:
        """None if no answer came. A call is made twice at most, for its texts may be what killed the replica."""
        for _ in range(2):
            try:
                return await getattr(self.handle, method).remote(*arguments)
            except Exception as error:
                log.warning(f"A call to {self.name} failed with {type(error).__name__}.")
        return None
