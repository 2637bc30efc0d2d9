"""Whether a cluster's head is there. Ray tries a dead one for minutes, and may then blame the token."""

import socket
from urllib.parse import urlsplit

from semcomp.errors import Unavailable, UserError

SECONDS = 5
_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
"""How a client of gRPC begins. A head answers it whatever the token, or under TLS hangs up."""
_CLIENT_PORT = 10001


def require_head(address: str) -> None:
    """`address` is HOST:PORT, or ray://HOST[:PORT]."""
    remedy = "give --address the head's own, such as HOST:6379"
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        place = parts.hostname, parts.port or (parts.scheme == "ray" and _CLIENT_PORT)
    except ValueError:
        place = None, 0
    if not all(place) or parts.scheme not in ("", "ray"):
        raise UserError(f"{address} is not the address of a Ray head; {remedy}.")
    try:
        with socket.create_connection(place, SECONDS) as connection:
            connection.sendall(_GREETING)
            answer = connection.recv(5)
    except ConnectionResetError:
        return
    except (OSError, UnicodeError) as error:
        raise unreachable(f"Ray's head at {address}", error) from None
    if answer == b"HTTP/":
        raise UserError(f"{address} is a web server, such as Ray's dashboard; {remedy}.")


def unreachable(what: str, error: BaseException) -> Unavailable:
    """By the system's own error, which HTTP clients wrap in several of theirs."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    cause = "it timed out" if isinstance(error, TimeoutError) else getattr(error, "strerror", None) or error
    return Unavailable(f"{what} does not answer ({cause}); check that it is running, and --address.")
