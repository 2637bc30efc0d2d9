"""uvicorn waits for ever for a connection's first request, and for the rest of any request's headers."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

SILENT_SECONDS = 10
"""For the headers of a connection's first request to arrive."""


class ClosingProtocol(HttpToolsProtocol):
    """Closes a connection that sends no request, or that neither sends another nor reads its answer."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.look = self.loop.call_later(SILENT_SECONDS, self._close_if_stuck, self._progress())

    def connection_lost(self, exc: Exception | None) -> None:
        self.look.cancel()
        super().connection_lost(exc)

    def _progress(self) -> tuple[object, int] | None:
        """None while a request is in hand, for that has its own time limit."""
        unread = self.transport.get_write_buffer_size()
        return None if self.cycle and not self.cycle.response_complete and not unread else (self.cycle, unread)

    def _close_if_stuck(self, before: object) -> None:
        if (progress := self._progress()) and progress == before:
            self.transport.abort()
        else:
            seconds = max(SILENT_SECONDS, self.timeout_keep_alive)
            self.look = self.loop.call_later(seconds, self._close_if_stuck, progress)
