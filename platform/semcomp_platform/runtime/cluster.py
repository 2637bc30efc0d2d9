"""The Ray cluster that a command runs on."""

from __future__ import annotations

import logging
import os
import secrets
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import psutil

from semcomp.errors import UserError
from semcomp.io.cache import is_private
from semcomp.io.scratch import clear_leftovers, end, record_processes, scratch_folder, with_descendants
from semcomp_platform.runtime import autoscaler
from semcomp_platform.runtime.head import require_head
from semcomp_platform.runtime.signals import handlers_kept, stops_held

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
_LOW_OVERHEAD = {
    # Nothing reads what these gather, and at their usual rates they take several per cent of a core.
    "RAY_LOG_MONITOR_MANY_FILES_THRESHOLD": "0",
    "LOG_NAME_UPDATE_INTERVAL_S": "3600",
    "REPORTER_UPDATE_INTERVAL_MS": "60000",
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
    # Also, after a process's second cluster the metrics' exporter outlives `ray.shutdown`, and can abort its exit.
    "RAY_enable_metrics_collection": "0",
}
SMALL_ROWS = 50_000
"""Up to so many rows, one process is done about as soon as Ray would have started its workers."""
THREADED_ROW_CORES = 4_000_000
"""The most rows, times the cores, for threads of one process. Ray Data takes some 25 CPU seconds to start, which more
rows repay; and the more cores there are, the more the threads wait for the GIL."""
_SCRATCH = "SEMCOMP_RAY_SCRATCH"
_HEAD = "node:__internal_head__"
_OBJECT_STORE_BYTES = 256 << 20
"""Rows travel between processes as files, so the local object store holds only small results."""


T = TypeVar("T")


def in_job() -> bool:
    """Whether this process is the driver of a job that was submitted to a cluster."""
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def local_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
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
    """A private Ray on this machine, or the cluster at `address`; a submitted job uses the cluster that runs it.

    A process already connected to Ray stays with it. Nothing starts until work needs it, and leaving the `with`
    block ends whatever was started. With `ray`, no work is too small for it.
    """

    def __init__(self, address: str | None = None, ray: bool = False) -> None:
        self.address, self.always = address or ("auto" if in_job() else None), ray
        self._stack = ExitStack()

    @property
    def scratch(self) -> str | None:
        """A folder that lasts as long as the cluster, if that is a private one."""
        return os.environ.get(_SCRATCH) if self.started else None

    @property
    def private(self) -> bool:
        """Whether every worker is a process of this machine."""
        return bool(self.scratch) if self.started else self.address is None

    def in_process(self, rows: int, workers: int = 1) -> bool:
        """Whether work on so many rows is done by the calling process, without Ray."""
        return self.private and not self.always and workers == 1 and rows <= SMALL_ROWS

    def in_threads(self, rows: int) -> bool:
        """Whether threads of the calling process, if the work can use them, are done with so many rows before Ray."""
        return self.private and not self.always and rows * local_cores() <= THREADED_ROW_CORES

    def __enter__(self) -> Cluster:
        clear_leftovers()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def started(self) -> bool:
        return "ray" in sys.modules and sys.modules["ray"].is_initialized()

    def start(self) -> None:
        if self.started:
            return
        self._stack.enter_context(environment(_NO_REPORTS))
        options: dict[str, Any] = {"logging_level": logging.CRITICAL, "log_to_driver": False}
        if self.address:
            self._connect(self.address, options)
        else:
            self._start_private(options)

    def _connect(self, address: str, options: dict[str, Any]) -> None:
        import ray
        from ray._private.services import get_ray_address_from_environment

        self._stack.callback(ray.shutdown)
        try:
            if (head := get_ray_address_from_environment(address, None) if address == "auto" else address) != "local":
                require_head(head)
            with handlers_kept():
                ray.init(address, **options)
        except UserError:
            raise
        except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
            cause = str(error).splitlines()[0][:200]
            raise UserError(f"Ray at {address} did not let semcomp in ({cause}); check --address.") from None

    def _start_private(self, options: dict[str, Any]) -> None:
        self._stack.enter_context(environment(_LOOPBACK_ONLY | _LOW_OVERHEAD))
        if not {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & set(os.environ):
            # Ray keeps the first token that a process gives it, so this one stays for any later cluster.
            os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
        import site

        import ray
        from ray._private import ray_constants

        ray_constants.ENABLE_RAY_CLUSTER = False
        # Ray asks cloud metadata addresses for its provider unless this file is in its home folder.
        home = str(self._stack.enter_context(scratch_folder()))
        Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
        self._stack.enter_context(environment({_SCRATCH: home}))
        workers = {"env_vars": {"HOME": str(Path.home())}}
        processes = _Processes(Path(home))
        self._stack.callback(processes.stop)
        try:
            with environment({"PYTHONUSERBASE": site.getuserbase(), "HOME": home}), handlers_kept(), stops_held():
                options |= {"include_dashboard": False, "object_store_memory": _OBJECT_STORE_BYTES}
                ray.init("local", runtime_env=workers, _temp_dir=str(_closed_folder() / "ray"), **options)
        finally:
            processes.all_started()

    def resources(self) -> dict[str, float]:
        self.start()
        import ray

        return ray.cluster_resources()

    def capacity(self) -> list[tuple[int, float]]:
        """The CPUs and GPUs of each node that is there now."""
        self.start()
        import ray

        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        return [(int(node.get("CPU", 0)), node.get("GPU", 0)) for node in nodes]

    @cached_property
    def may_grow(self) -> bool:
        """False only if it is known that no autoscaler will add a node."""
        return not (self.private or any(self.on_each_node(autoscaler.is_fixed, _HEAD).values()))

    def on_each_node(self, work: Callable[[], T], having: str = "CPU") -> dict[str, T]:
        """`work`'s result on each node `having` a resource, by address. It waits until lost nodes count as dead."""
        self.start()
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        task = ray.remote(num_cpus=0, max_retries=0)(lambda: work())
        asked = {
            task.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)).remote(): node
            for node in ray.nodes()
            if node["Alive"] and node["Resources"].get(having)
        }
        answers = {}
        for answer, node in asked.items():
            try:
                answers[node["NodeManagerAddress"]] = ray.get(answer)
            except ray.exceptions.RayTaskError:
                raise
            except ray.exceptions.RayError:
                continue
        return answers

    def settle(self) -> None:
        """Ray notices a lost node some time after its workers' peers do, and until then counts on its CPUs."""
        self.on_each_node(lambda: None)

    def room(self, gpus_per_worker: float = 0, cpus_per_worker: int = 1) -> int:
        """How many workers of this size the cluster holds."""
        return _room(self.capacity(), gpus_per_worker, cpus_per_worker)

    def _grown(self, workers: int, gpus_per_worker: float) -> list[tuple[int, float]]:
        if _room(nodes := self.capacity(), gpus_per_worker, 1) >= workers or not self.may_grow:
            return nodes
        autoscaler.request([(1, gpus_per_worker)] * workers)
        return self.capacity()

    def grow(self, workers: int, gpus_per_worker: float = 0) -> int:
        """How many of `workers` the cluster holds, once any autoscaler has had its time to add the nodes."""
        return min(workers, _room(self._grown(workers, gpus_per_worker), gpus_per_worker, 1))

    def cpus_per_worker(self, workers: int, gpus_per_worker: float = 0) -> int:
        """The most CPUs that each of `workers` can have. More than the cluster has or grows to are refused."""
        cpus, gpus = zip(*(nodes := self._grown(workers, gpus_per_worker)), strict=True)
        for share in range(max(cpus), 0, -1):
            if _room(nodes, gpus_per_worker, share) >= workers:
                return share
        who, options = "1 worker needs" if workers == 1 else f"{workers} workers need", "--workers or --gpus-per-worker"
        needed, there = autoscaler.amount(workers, workers * gpus_per_worker), autoscaler.amount(sum(cpus), sum(gpus))
        remedy = autoscaler.gave_up(options) if self.may_grow else f"; lower {options}."
        raise UserError(f"{who} {needed}, and the cluster has {there}{remedy}")


class ThisProcess(Cluster):
    """For work that is known to be small, which stays in the calling process even where that is a cluster's driver."""

    @property
    def private(self) -> bool:
        return True


def _closed_folder() -> Path:
    """To lie around Ray's own folder, which each worker opens to everyone. Logs and spilled objects may hold text.

    Its name is short, for the paths of the sockets in it have a limit of about 100 bytes.
    """
    from ray._common.utils import get_default_system_temp_dir

    folder = Path(get_default_system_temp_dir(), f"ray-{os.getuid()}").absolute()
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if not is_private(folder):
        return Path(tempfile.mkdtemp(prefix="ray-", dir=folder.parent))
    folder.chmod(0o700)
    return folder


def _room(nodes: list[tuple[int, float]], gpus_each: float, cpus_each: int) -> int:
    return sum(min(cpus // cpus_each, int(gpus) * int(1 / gpus_each) if gpus_each else cpus) for cpus, gpus in nodes)


class _Processes:
    """Those of a private Ray, kept on record in its folder, so that a later command can end them if this one cannot.

    They are the children that this process gains until `all_started`, and their descendants.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.others = folder, set(psutil.Process().children())
        self.family: set[psutil.Process] = set()
        self.starting, self.stopped, self.turn = True, threading.Event(), threading.Lock()
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while not self.stopped.wait(0.1 if self.starting else 2):
            self._look()

    def _look(self) -> None:
        with self.turn:
            new = set(psutil.Process().children()) - self.others if self.starting else set()
            if (family := with_descendants(self.family | new)) != self.family:
                self.family = family
                record_processes(self.folder, family)

    def all_started(self) -> None:
        self._look()
        self.starting = False

    def stop(self) -> None:
        """`ray.shutdown` returns while workers are still leaving, so they are ended and waited for here."""
        import ray

        self.stopped.set()
        self._look()
        try:
            ray.shutdown()
        finally:
            end(with_descendants(self.family))
