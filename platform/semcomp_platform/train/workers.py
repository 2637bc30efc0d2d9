"""The training loop on Ray Train's workers, started again from its checkpoint whenever one of them is lost."""

import logging
import re
import tempfile
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, wait

import torch

from semcomp.errors import UserError
from semcomp.io.paths import RemotePath
from semcomp.training.curves import Point, read_points
from semcomp.training.session import Session
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import RETRIES
from semcomp_platform.runtime.shipping import pack, unpack

_LOST = re.compile("WorkerHealthCheckFailed|WorkerGroupStartupFailed|Actor(Died|Unavailable)|Preemption|gloo|NCCL")
_NO_ROOM = "WorkerGroupStartupTimeout"

log = logging.getLogger(__name__)


def on_workers(
    cluster: Cluster, work: Callable[[torch.device], None], workers: int, gpus: int, cpus: int | None = None
) -> Future:
    """Start `work` on each worker of one process group. By default they share all of the cluster's CPUs."""
    cluster.start()
    threads = cpus or cluster.cpus_per_worker(workers, gpus)
    import ray.train.torch

    from semcomp_platform.runtime.rendezvous import OneMachine

    packed = pack(work)

    def each_worker() -> None:
        torch.set_num_threads(threads)
        unpack(packed)(ray.train.torch.get_device())

    logging.getLogger("ray.train").setLevel(logging.CRITICAL)
    resources = {"CPU": threads} | ({"GPU": gpus} if gpus else {})
    scaling = ray.train.ScalingConfig(num_workers=workers, use_gpu=gpus > 0, resources_per_worker=resources)
    backend = OneMachine(folder=cluster.scratch) if cluster.scratch else None
    # Ray Train would retry with the same number of workers, and so wait for ever for a node that is gone.
    once = ray.train.FailureConfig(max_failures=0, controller_failure_limit=0, max_preemption_failures=0)
    outcome: Future = Future()

    def fit() -> None:
        try:
            with tempfile.TemporaryDirectory(dir=cluster.scratch, ignore_cleanup_errors=True) as records:
                config = ray.train.RunConfig(storage_path=records, failure_config=once)
                ray.train.torch.TorchTrainer(
                    each_worker, torch_config=backend, scaling_config=scaling, run_config=config
                ).fit()
            outcome.set_result(None)
        except BaseException as error:
            outcome.set_exception(next((e for e in _causes(error) if isinstance(e, UserError)), error))

    # On the main thread, Ray Train takes over Ctrl-C for good, and answers it with exit status 0.
    threading.Thread(target=fit, daemon=True).start()
    return outcome


def _causes(error: BaseException) -> list[BaseException]:
    return [error, *getattr(error, "worker_failures", {}).values(), getattr(error, "controller_failure", error)]


def follow(
    cluster: Cluster, session: Session, workers: int, gpus: int, cpus: int | None = None
) -> Generator[list[Point], None, None]:
    """Run the session, giving its learning curve whenever that grows."""
    deaths = furthest = 0
    while True:
        session.stop_sign.unlink(missing_ok=True)
        (session.out / "curves.jsonl").unlink(missing_ok=True)
        outcome, curve, position, ended = on_workers(cluster, session, workers, gpus, cpus), list[Point](), 0, False
        while not ended:
            ended = bool(wait([outcome], timeout=1 if isinstance(session.out, RemotePath) else 0.25).done)
            points, position = read_points(session.out, position)
            if points:
                curve += points
                yield curve
        if (error := outcome.exception()) is None:
            return
        story = " ".join(f"{type(cause).__name__} {cause}" for cause in _causes(error))
        if isinstance(error, UserError) or not (_NO_ROOM in story or _LOST.search(story)):
            raise error
        cluster.settle()
        if curve and curve[-1]["step"] > furthest:
            deaths, furthest = 0, curve[-1]["step"]
        deaths += _NO_ROOM not in story
        if deaths > RETRIES or not (workers := cluster.grow(workers, gpus)):
            raise UserError(
                f"Training stopped after its workers died {deaths} times with no progress, or had no node left; check "
                "the nodes and their memory, then go on with --resume."
            )
        cpus = cpus and min(cpus, cluster.cpus_per_worker(workers, gpus))
        if _NO_ROOM in story:
            log.warning(f"Waiting for the cluster to have room for {worker_count(workers)}.")
        else:
            log.warning(f"A worker was lost; going on from the last checkpoint with {worker_count(workers)}.")


def worker_count(count: int) -> str:
    return "1 worker" if count == 1 else f"{count} workers"
