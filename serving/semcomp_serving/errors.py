"""Refusals, in the form that OpenAI's clients read."""

from collections.abc import Iterable
from dataclasses import dataclass

import orjson
from starlette.responses import Response

TOO_LONG = "context_length_exceeded"


@dataclass
class ApiError(Exception):
    """Its message may name a field or an index, and never quotes a text."""

    status: int
    code: str
    message: str
    param: str | None = None

    def __reduce__(self) -> tuple[type, tuple]:
        return ApiError, (self.status, self.code, self.message, self.param)

    def response(self, message_fields: Iterable[str] = ()) -> Response:
        """`message_fields` are where other clients look for the message."""
        kind = {401: "authentication_error", 429: "rate_limit_error"}.get(self.status, "invalid_request_error")
        error = {"message": self.message, "type": "server_error" if self.status >= 500 else kind}
        headers = {"Retry-After": "1"} if self.status in (429, 503) else {}
        if self.status == 401:
            headers["WWW-Authenticate"] = "Bearer"
        body = {"error": error | {"param": self.param, "code": self.code}}
        return Response(
            orjson.dumps(body | dict.fromkeys(message_fields, self.message)), self.status, headers, "application/json"
        )


def unavailable(cause: str) -> ApiError:
    return ApiError(503, "unavailable", f"{cause}; try again.")


def internal_error() -> ApiError:
    return ApiError(500, "internal_error", "The server failed; see its log.")


def hung_up() -> ApiError:
    return ApiError(499, "hung_up", "The client hung up.")
