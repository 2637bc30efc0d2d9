"""Keeps other sites' pages from a server that has no key.

Any page can have a browser post to loopback. By pointing its own name there (DNS rebinding), it can read the answers.
"""

import socket
from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from starlette.types import Scope

from semcomp_serving.errors import ApiError


def host_name(site: str) -> str:
    """Of a `Host` or an `Origin`, in lower case and without the port. Empty if it has none."""
    try:
        return (urlsplit(site if "://" in site else f"//{site}").hostname or "").removesuffix(".")
    except ValueError:
        return ""


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None


def _is_local(name: str) -> bool:
    return name.rpartition(".")[2] == "localhost" or bool((address := _address(name)) and address.is_loopback)


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach a server that listens on `host`."""
    try:
        return all(_is_local(str(found[4][0])) for found in socket.getaddrinfo(host, None))
    except (OSError, UnicodeError):
        return False


def allowed_names(listed: Collection[str] | None, host: str, keyed: bool) -> set[str] | None:
    """Those by which a server on `host` may be asked, beside loopback's. None for any."""
    if listed is None and (keyed or not is_loopback(host)):
        return None
    return {host.lower(), *map(host_name, listed or ())}


def foreign_site(scope: Scope, allowed: Collection[str]) -> ApiError | None:
    """A `Host` that is an address cannot be rebound, so probes and scrapers, which ask by one, need no listing."""
    headers = dict(scope.get("headers", ()))
    host, origin = (headers.get(key, b"").decode("latin-1") for key in (b"host", b"origin"))
    name = host_name(host)
    if host and not (name in allowed or _is_local(name) or _address(name)):
        return _refusal("Host", host)
    if origin and not ((site := host_name(origin)) and (site in allowed or site == name or _is_local(site))):
        return _refusal("Origin", origin)
    return None


def _refusal(header: str, value: str) -> ApiError:
    remedy = "if it is your proxy's or your page's, start the server with --set allowed_hosts=NAME"
    return ApiError(403, "foreign_site", f"The request's {header} is another site's, {value[:200]!r}; {remedy}.")
