"""Where the server's processes listen."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from semcomp.errors import UserError


@contextmanager
def bound_socket(host: str, port: int) -> Iterator[socket.socket]:
    """On `port`, or for 0 on any that is free."""
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            held.bind((host, port))
        except OSError as error:
            cause = f"Nothing can listen on {host}:{port} ({error.strerror})"
            raise UserError(f"{cause}; change --host or --port.") from None
        yield held


@contextmanager
def reserved_port(host: str, port: int) -> Iterator[int]:
    """A port that is kept from Ray's own processes until Serve's proxy takes it.

    The proxy lets others share its port, and so would not notice another server there. Leave the block once Serve is
    up, for on macOS this socket would take the proxy's connections.
    """
    with bound_socket(host, port) as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        yield held.getsockname()[1]


def proxy_host() -> str:
    """Where Serve's proxies listen, which a Serve config says outside the application's own arguments."""
    from ray.serve.context import _get_global_client

    return _get_global_client().http_config.host or ""


def listen_on_node_address() -> None:
    """Serve opens a gRPC port on every interface after a replica's constructor, and has no setting against that.

    Peers use the node's address alone, which on a laptop is loopback.
    """
    import ray
    from ray._common.network_utils import build_address
    from ray.serve._private import replica

    add_port = replica.add_port_to_grpc_server

    def add_node_port(server: Any, _: str) -> int:
        return add_port(server, build_address(ray.util.get_node_ip_address(), 0))

    replica.add_port_to_grpc_server = add_node_port
