"""Starting and stopping the application on a Ray that is already running."""

import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ray import serve
from ray.exceptions import RayActorError

from semcomp.errors import UserError
from semcomp_serving.app import ENVIRONMENT, LOGGING, build, proxy_seconds
from semcomp_serving.config import APPLICATION, ServerConfig

_FLUSH_SECONDS = 1
"""For the proxy to pass on the last answers."""

log = logging.getLogger(__name__)


@contextmanager
def serving(config: ServerConfig, host: str, port: int, lasting: bool) -> Iterator[Callable[[], bool]]:
    """The block starts when every model answers. On a cluster that is `lasting`, the application is removed after.

    Gives a function that says whether it is still there, for another command may stop it.
    """
    application = build(config.model_dump())
    logging.getLogger("ray.serve").disabled = True
    if lasting:
        _require_free()
        # A Serve that is left running would keep its own host and port, whatever is asked for.
        serve.shutdown()
    serve.start(
        http_options={"host": host, "port": port, "request_timeout_s": proxy_seconds(config.limits)},
        logging_config=LOGGING,
        controller_options={"runtime_env": {"env_vars": ENVIRONMENT}},
    )
    started = None

    def is_running() -> bool:
        return not lasting or started in (None, _deployed_at())

    try:
        gateway = _run(application)
        started = _deployed_at()
        yield is_running
        if is_running():
            log.info("Finishing the requests in hand.")
            # On a cluster whose nodes have `ENVIRONMENT`, the handle would look for an event loop in this thread.
            gateway._init(_run_router_in_separate_loop=True)
            gateway.broadcast("drain").results(timeout_s=2 * config.limits.seconds + 5, return_exceptions=True)
            time.sleep(_FLUSH_SECONDS)
    finally:
        if lasting and is_running():
            remove()


def remove() -> bool:
    """Whether the application was there. Serve's proxies go with the last one, which frees the port."""
    logging.getLogger("ray.serve").disabled = True
    if set(applications := serve.status().applications) == {APPLICATION}:
        serve.shutdown()
    elif APPLICATION in applications:
        serve.delete(APPLICATION)
    return APPLICATION in applications


def _applications() -> dict[str, Any]:
    return {name: one for name, one in serve.status().applications.items() if one.status != "DELETING"}


def _deployed_at() -> float | None:
    # The controller may end between being found and being asked.
    with suppress(RayActorError):
        if found := _applications().get(APPLICATION):
            return found.last_deployed_time_s
    return None


def _require_free() -> None:
    if taken := list(_applications()):
        remedy = "stop it with `semcomp stop`" if taken[0] == APPLICATION else "stop it"
        raise UserError(f"The cluster is serving the application {taken[0]!r} already; {remedy}, or use another.")


def _run(application: Any) -> Any:
    try:
        return serve.run(application, name=APPLICATION)
    except RuntimeError as error:
        failed = serve.status().applications.get(APPLICATION)
        reports = "\n".join(one.message for one in failed.deployments.values()) if failed else ""
        if not (causes := re.findall(r"(?:UserError|Unavailable): (.*)", reports)):
            error.add_note(reports)
            raise
        raise UserError(causes[-1]) from None
