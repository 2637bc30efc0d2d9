"""uvicorn's handling of a connection, with a limit on silence and one write for each answer."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

SILENT_SECONDS = 10
"""For the headers of a connection's first request to arrive."""


class _JoiningTransport:
    """Writes an answer's headers with its body, which saves a system call and a packet."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self.transport, self.loop, self.head = transport, loop, b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self.transport, name)

    def write(self, data: bytes) -> None:
        if self.head:
            data, self.head = self.head + data, b""
        elif data[:13] == b"HTTP/1.1 200 ":
            self.head = data
            self.loop.call_soon(self._flush)
            return
        self.transport.write(data)

    def _flush(self) -> None:
        if self.head and not self.is_closing():
            self.write(b"")

    def close(self) -> None:
        self._flush()
        self.transport.close()


class ClosingProtocol(HttpToolsProtocol):
    """Closes a connection that sends no request, or that neither sends another nor reads its answer.

    uvicorn waits for ever for a connection's first request, and for the rest of any request's headers.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = _JoiningTransport(transport, self.loop)  # type: ignore[assignment]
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
