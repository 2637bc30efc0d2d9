"""Work on one file of rows at a time: through Ray Data, or in the calling process where that is sooner done."""

import logging
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from semcomp.errors import UserError
from semcomp.native.threads import set_threads, thread_count
from semcomp_platform.runtime.cluster import Cluster, local_cores
from semcomp_platform.runtime.progress import progress_bar
from semcomp_platform.runtime.shipping import pack, unpack

RETRIES = 3
"""How often workers may die with no part finished in between. Ray would retry a part that kills them for ever."""

T = TypeVar("T")
R = TypeVar("R")

log = logging.getLogger(__name__)


class Pool(NamedTuple):
    """Actors, by default as many as there is or comes to be room for, each with a number or a share of GPUs."""

    workers: int | None = None
    gpus: float = 0

    @property
    def device(self) -> str:
        return "cuda" if self.gpus else "cpu"

    def require_room(self, cluster: Cluster) -> None:
        """Refuse more than the cluster has or grows to. Asking it would start Ray, so one CPU is taken for granted."""
        if (self.workers or 1) > 1 or self.gpus:
            cluster.cpus_per_worker(self.workers or 1, self.gpus)


class _Worker:
    """A user's mistake comes back as a value, so Ray neither retries it nor wraps it in a traceback."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed

    @cached_property
    def work(self) -> Callable[[Any], Any]:
        return unpack(self.packed)

    def __call__(self, batch: pa.Table) -> pa.Table:
        results = []
        for part in batch["part"].to_pylist():
            try:
                results.append(pack(self.work(unpack(part)), classes=False))
            except UserError as error:
                results.append(pack(error, classes=False))
        return pa.table({"index": batch["index"], "result": results})


def _collected(results: Iterable[R], title: str, count: int) -> list[R]:
    done = []
    with progress_bar(title, count) as advance_to:
        for result in results:
            done.append(result)
            advance_to(len(done))
    return done


def map_in_threads(work: Callable[[T], R], parts: Sequence[T], title: str) -> list[R]:
    """`map_shards` in the calling process, with a part on each core, for `work` that mostly releases the GIL.

    After an error or an interrupt, the parts that were begun are finished, and no others.
    """
    threads, before = ThreadPoolExecutor(local_cores()), thread_count()
    set_threads(1)
    try:
        return _collected(threads.map(work, parts), title, len(parts))
    finally:
        set_threads(before)
        threads.shutdown(cancel_futures=True)


def map_shards(
    cluster: Cluster, work: Callable[[T], R], parts: Sequence[T], title: str, pool: Pool | None = None, *, rows: int
) -> list[R]:
    """`work` on each part, with the results in order. Parts and results are small; the rows themselves are in files.

    In a `pool`, each actor keeps its copy of `work`, and so whatever that loads on its first call. A part whose
    worker dies is done again, so `work` must give the same result twice.

    The calling process does the work if the parts hold few `rows` in all, or are only one, and need no GPU.
    """
    workers, gpus = pool or Pool()
    if not parts or (not gpus and cluster.in_process(rows if len(parts) > 1 else 0, workers or 1)):
        return _collected(map(work, parts), title, len(parts))
    cluster.start()
    from ray.exceptions import NodeDiedError, ObjectLostError, OutOfMemoryError, RayActorError, WorkerCrashedError

    missing, results, deaths = dict(enumerate(parts)), dict[int, R](), 0
    with progress_bar(title, len(parts)) as advance_to:
        while missing:
            try:
                for index, result in _results(cluster, work, dict(missing), pool):
                    if isinstance(result, UserError):
                        raise result
                    results[index], deaths = result, 0
                    del missing[index]
                    advance_to(len(results))
            except (NodeDiedError, ObjectLostError, OutOfMemoryError, RayActorError, WorkerCrashedError):
                if (deaths := deaths + 1) > RETRIES:
                    raise UserError(
                        f"{title} stopped after its workers died {deaths} times in a row; give them more memory."
                    ) from None
                log.warning("A worker was lost; its parts are being done again.")
                cluster.settle()
    return [results[index] for index in range(len(parts))]


def _results(cluster: Cluster, work: Callable, parts: dict[int, Any], pool: Pool | None) -> Iterator[tuple[int, Any]]:
    import ray.data

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    # Ray has yet to give the limits on retries the named parameters that it asks for.
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
    items = [{"index": index, "part": pack(part, classes=False)} for index, part in parts.items()]
    dataset = ray.data.from_items(items, override_num_blocks=len(items))
    if pool:
        wanted = min(len(parts), pool.workers or len(parts))
        cluster.cpus_per_worker(1, pool.gpus)
        size = cluster.grow(wanted, pool.gpus) if pool.workers else min(wanted, cluster.room(pool.gpus))
        cpus = cluster.cpus_per_worker(size := max(size, 1), pool.gpus)
        most = wanted if cluster.may_grow else size
        if cluster.may_grow:
            # While its actors are busy, Ray Data asks for more nodes, up to this limit, and puts more actors on them.
            dataset.context.execution_options.resource_limits = ray.data.ExecutionResources.for_limits(cpu=most * cpus)
        dataset = dataset.map_batches(
            _Worker,
            fn_constructor_args=(pack(work),),
            compute=ray.data.ActorPoolStrategy(min_size=size, max_size=most, max_tasks_in_flight_per_actor=2),
            num_cpus=cpus,
            num_gpus=pool.gpus,
            max_restarts=0,
            batch_size=1,
            batch_format="pyarrow",
        )
    else:
        cluster.cpus_per_worker(1)
        dataset = dataset.map_batches(_Worker(pack(work)).__call__, max_retries=0, batch_size=1, batch_format="pyarrow")
    for batch in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        yield from ((row["index"], unpack(row["result"])) for row in batch.to_pylist())
