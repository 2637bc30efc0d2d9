"""Starting and stopping the application on a Ray that is already running."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ray import serve

from semcomp.errors import UserError
from semcomp_serving.app import ENVIRONMENT, LOGGING, build, proxy_seconds
from semcomp_serving.config import ServerConfig

NAME = "semcomp"
_FLUSH_SECONDS = 1
"""For the proxy to pass on the last answers."""

log = logging.getLogger(__name__)


@contextmanager
def serving(config: ServerConfig, host: str, port: int, lasting: bool) -> Iterator[None]:
    """The block starts when every model answers. On a cluster that is `lasting`, the application is removed after."""
    application = build(config.model_dump())
    logging.getLogger("ray.serve").disabled = True
    serve.start(
        http_options={"host": host, "port": port, "request_timeout_s": proxy_seconds(config.limits)},
        logging_config=LOGGING,
        controller_options={"runtime_env": {"env_vars": ENVIRONMENT}},
    )
    if taken := [name for name, app in serve.status().applications.items() if app.status != "DELETING"]:
        raise UserError(f"The cluster is serving the application {taken[0]!r} already; stop it, or use another.")
    try:
        try:
            gateway = serve.run(application, name=NAME)
        except RuntimeError:
            failed = serve.status().applications.get(NAME)
            reports = "\n".join(one.message for one in failed.deployments.values()) if failed else ""
            if not (causes := re.findall(r"UserError: (.*)", reports)):
                raise
            raise UserError(causes[-1]) from None
        yield
        log.info("Finishing the requests in hand.")
        gateway.broadcast("drain").results(timeout_s=2 * config.limits.seconds + 5, return_exceptions=True)
        time.sleep(_FLUSH_SECONDS)
    finally:
        if lasting:
            serve.delete(NAME)
