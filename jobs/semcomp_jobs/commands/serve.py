"""`semcomp serve`."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from semcomp.errors import FULL_INSTALL, UserError, unknown
from semcomp.io.terminal import plain
from semcomp_jobs.commands.options import Address, Json, Settings
from semcomp_jobs.completion import shipped_models
from semcomp_jobs.console import show, working

if TYPE_CHECKING:
    from semcomp.io.paths import AnyPath

_MODELS = "starter, starter-embed-2, hf:OWNER/NAME, or a model's or an index's path or URI; or NAME=any of them."
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

log = logging.getLogger(__name__)


def serve(
    models: Annotated[list[str], Argument(metavar="MODEL...", help=_MODELS, autocompletion=shipped_models)],
    host: Annotated[str, Option(help="0.0.0.0 lets other machines in; set $SEMCOMP_API_KEY first.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 8000,
    settings: Settings = None,
    standalone: Annotated[bool, Option("--standalone", help="Serve from this one process, with no Ray.")] = False,
    address: Address = None,
    as_json: Json = False,
) -> None:
    """Serve embeddings, labels and search over HTTP, until interrupted."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        with working(as_json):
            from semcomp_serving.http.handler import KEY, key_digest
            from semcomp_serving.http.sites import is_loopback

            if standalone and address:
                raise UserError("A standalone server uses no cluster; leave out --address or --standalone.")
            if not standalone and not find_spec("ray"):
                raise UserError(f"The light install has no Ray; add --standalone, or {FULL_INSTALL}.")
            values = server_settings(models, settings or [])
            if not key_digest() and not is_loopback(host):
                log.warning(f"Whoever can reach {host} can use these models, for ${KEY} is not set.")
            if standalone:
                port, is_running = _standalone(stack, values, host, port), lambda: True
            else:
                port, is_running = _on_ray(stack, values, host, port, address)
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        names = [model["name"] for model in values["models"]]
        stopped = threading.Event()
        for number in _STOPS:
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda *_: stopped.set())
        show(as_json, {"url": url, "models": names}, [plain(f"Serving {', '.join(names)} at {url}; Ctrl-C stops.")])
        sys.stdout.flush()
        while not stopped.wait(0.5):  # A signal that lands on another thread does not end the wait.
            if not is_running():
                log.info("Another command has stopped the application.")
                break
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with working(as_json):
            stack.close()


def stop(
    address: Annotated[
        str, Option(envvar="RAY_API_SERVER_ADDRESS", help="The head, HOST:6379, or its dashboard, http://HOST:8265.")
    ] = "auto",
    as_json: Json = False,
) -> None:
    """Stop serving on a cluster, even if the command that began it has died."""
    with working(as_json):
        if address.startswith(("http://", "https://")):
            from semcomp_jobs.client import JobClient

            found = JobClient(address).stop_serving()
        else:
            from semcomp_platform.runtime.cluster import Cluster

            with Cluster(address) as cluster:
                cluster.start()
                from semcomp_serving.ray.server import remove

                found = remove()
    show(as_json, {"stopped": found}, ["The application has stopped." if found else "semcomp is not serving there."])


def _standalone(stack: ExitStack, values: dict[str, Any], host: str, port: int) -> int:
    from semcomp.config import checked
    from semcomp_serving.config import ServerConfig
    from semcomp_serving.http.listening import bound_socket
    from semcomp_serving.http.standalone import serving

    for model in values["models"]:
        model.setdefault("max_replicas", model.get("min_replicas", 1))
    listener = stack.enter_context(bound_socket(host, port))
    log.info("Loading the models.")
    stack.enter_context(serving(checked(ServerConfig, values), host, listener))
    return listener.getsockname()[1]


def _on_ray(
    stack: ExitStack, values: dict[str, Any], host: str, port: int, address: str | None
) -> tuple[int, Callable[[], bool]]:
    from semcomp.config import checked
    from semcomp_jobs.commands.replica_room import request_replicas, share_out
    from semcomp_platform.runtime.cluster import Cluster
    from semcomp_platform.runtime.storage_checks import require_readable
    from semcomp_serving.config import ServerConfig
    from semcomp_serving.http.listening import reserved_port

    cluster = stack.enter_context(Cluster(address))
    files = [_small_file(model["path"]) for model in values["models"]]
    reservation = stack.enter_context(ExitStack())
    if cluster.private or not port:
        port = reservation.enter_context(reserved_port(host, port))
    log.info("Starting Ray and loading the models.")
    cluster.start()
    if cluster.may_grow:
        request_replicas(values["models"])
    else:
        share_out(cluster.capacity(), values["models"])
    for file in filter(None, files):
        require_readable(cluster, file, "MODEL")
    # Only now, for a private Ray reads its settings when it is first imported.
    from semcomp_serving.ray.server import serving

    is_running = stack.enter_context(serving(checked(ServerConfig, values), host, port, lasting=not cluster.private))
    reservation.close()
    return port, is_running


def _small_file(path: str) -> "AnyPath | None":
    """One that is there whenever the folder is."""
    from semcomp.io.paths import as_path
    from semcomp.search.stored.folder import MANIFEST
    from semcomp.serialization.reference import find_model
    from semcomp_serving.batching.index_replica import holds_index

    return as_path(path) / MANIFEST if holds_index(path) else find_model(path).index


def server_settings(models: Sequence[str], settings: Sequence[str]) -> dict[str, Any]:
    """`--set KEY=VALUE` is for every model, `NAME.KEY` for one, and `limits.KEY` and its own keys for the server."""
    from semcomp.config import checked
    from semcomp_platform.recipes.settings import parse_setting
    from semcomp_serving.config import DeploymentConfig, Limits, ServerConfig

    named = [_named(model) for model in models]
    shared, by_model = dict[str, Any](), {model["name"]: dict[str, Any]() for model in named}
    values: dict[str, Any] = {"limits": {}}
    for setting in settings:
        key, equals, text = setting.partition("=")
        owner, _, name = key.rpartition(".")
        owners = {"": shared, **by_model, "limits": values["limits"]}
        target = values if key in ("gateways", "allowed_hosts") else owners.get(owner)
        if target is None:
            raise unknown("served model", owner, by_model)
        if name in ("name", "path"):
            raise UserError(f"--set {setting} has no effect; give a model as NAME=PATH.")
        target |= parse_setting(name + equals + text)
    values["models"] = [model | shared | by_model[model["name"]] for model in named]
    # Checked part by part, so that a mistake is named as the user wrote it.
    whole = [checked(DeploymentConfig, {"max_replicas": sys.maxsize} | model) for model in values["models"]]
    checked(ServerConfig, values | {"models": whole, "limits": checked(Limits, values["limits"], "limits")})
    return values


def _named(model: str) -> dict[str, str]:
    """A link is not followed here, so that pointing it elsewhere replaces the model."""
    from semcomp.io.hub import repository
    from semcomp.io.paths import as_path, is_uri
    from semcomp.io.prefixes import split_prefix, with_prefix
    from semcomp.search.stored.folder import refuse_unfinished
    from semcomp.serialization.reference import find_model
    from semcomp_serving.batching.index_replica import holds_index

    name, _, path = model.partition("=")
    if not path or "://" in name or name.endswith("#prefix") or os.path.exists(str(split_prefix(model)[0])):
        name, path = "", model
    try:
        found = None if holds_index(path) else find_model(path)
    except UserError:
        refuse_unfinished(as_path(split_prefix(path)[0]))
        raise
    path = str(split_prefix(path)[0])
    if found and isinstance(found.where, str):
        return {"name": name or repository(path)[0], "path": found.name}
    if not is_uri(path) and os.path.exists(whole := os.path.abspath(os.path.expanduser(path))):
        path = whole
    name = name or path.partition("?")[0].rstrip("/").removesuffix("/model").rpartition("/")[2]
    return {"name": name, "path": with_prefix(path, found.prefix) if found else path}
