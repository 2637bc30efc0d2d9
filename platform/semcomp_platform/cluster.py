"""The Ray cluster that a command runs on."""

from __future__ import annotations

import logging
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from semcomp.errors import UserError

_NO_REPORTS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled://",
    "RAY_DATA_USAGE_DISABLED": "1",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # A thread that outlives the cluster must not start another.
    "RAY_ENABLE_AUTO_CONNECT": "0",
}
_LOOPBACK_ONLY = {
    # Otherwise Ray learns its own address by routing towards a public name server, and listens on that address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_PROMETHEUS_HOST": "disabled://",
    "RAY_GRAFANA_HOST": "DISABLED",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "RAY_worker_niceness": "0",
}
_SCRATCH = "SEMCOMP_RAY_SCRATCH"
_OBJECT_STORE_BYTES = 256 << 20
"""Rows travel between processes as files, so the local object store holds only small results."""


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


class Cluster:
    """A private Ray on this machine, or the cluster at `address`; a process already connected to Ray stays with it.

    Nothing starts until work needs it, and leaving the `with` block ends whatever was started.
    """

    def __init__(self, address: str | None = None) -> None:
        self.address = address
        self._stack = ExitStack()

    @property
    def scratch(self) -> str | None:
        """A folder that lasts as long as the cluster, if that is a private one."""
        return os.environ.get(_SCRATCH) if self.started else None

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def started(self) -> bool:
        return "ray" in sys.modules and sys.modules["ray"].is_initialized()

    def start(self) -> None:
        if self.started:
            return
        self._stack.enter_context(_environment(_NO_REPORTS))
        options: dict[str, Any] = {"logging_level": logging.CRITICAL, "log_to_driver": False}
        if self.address:
            self._connect(self.address, options)
        else:
            self._start_private(options)

    def _connect(self, address: str, options: dict[str, Any]) -> None:
        import ray

        self._stack.callback(ray.shutdown)
        try:
            ray.init(address, **options)
        except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
            cause = str(error).splitlines()[0][:200]
            raise UserError(f"Ray at {address} did not let semcomp in ({cause}); check --address.") from None

    def _start_private(self, options: dict[str, Any]) -> None:
        self._stack.enter_context(_environment(_LOOPBACK_ONLY))
        if not {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & set(os.environ):
            # Ray keeps the first token that a process gives it, so this one stays for any later cluster.
            os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
        import site

        import ray
        from ray._private import ray_constants

        ray_constants.ENABLE_RAY_CLUSTER = False
        # Ray asks cloud metadata addresses for its provider unless this file is in its home folder.
        home = self._stack.enter_context(tempfile.TemporaryDirectory(prefix="semcomp-"))
        Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
        self._stack.enter_context(_environment({_SCRATCH: home}))
        workers = {"env_vars": {"HOME": str(Path.home())}}
        others, processes = psutil.Process().children(), list[psutil.Process]()
        self._stack.callback(_stop, processes)
        try:
            with _environment({"PYTHONUSERBASE": site.getuserbase(), "HOME": home}):
                options |= {"include_dashboard": False, "object_store_memory": _OBJECT_STORE_BYTES}
                ray.init("local", runtime_env=workers, **options)
        finally:
            processes += [child for child in psutil.Process().children() if child not in others]

    def resources(self) -> dict[str, float]:
        self.start()
        import ray

        return ray.cluster_resources()

    def _nodes(self) -> list[tuple[int, float]]:
        """The CPUs and GPUs of each node."""
        self.start()
        import ray

        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        return [(int(node.get("CPU", 0)), node.get("GPU", 0)) for node in nodes]

    def room(self, gpus_per_worker: float = 0, cpus_per_worker: int = 1) -> int:
        """How many workers of this size the cluster holds."""
        return sum(
            min(cpus // cpus_per_worker, int(gpus / gpus_per_worker) if gpus_per_worker else cpus)
            for cpus, gpus in self._nodes()
        )

    def cpus_per_worker(self, workers: int, gpus_per_worker: float = 0) -> int:
        """The most CPUs that each of `workers` can have. More workers or GPUs than there is room for are refused."""
        cpus, gpus = zip(*self._nodes(), strict=True)
        for share in range(max(cpus), 0, -1):
            if self.room(gpus_per_worker, share) >= workers:
                return share
        raise UserError(
            f"{workers} workers need {workers} CPUs and {workers * gpus_per_worker:g} GPUs, and the cluster has "
            f"{sum(cpus)} CPUs and {sum(gpus):g} GPUs; lower --workers or --gpus-per-worker."
        )


def _stop(started: list[psutil.Process]) -> None:
    """`ray.shutdown` returns while workers are still leaving, so they are ended and waited for here."""
    import ray

    family = list(started)
    for process in started:
        with suppress(psutil.NoSuchProcess):
            family += process.children(recursive=True)
    try:
        ray.shutdown()
    finally:
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(family, timeout=1)
