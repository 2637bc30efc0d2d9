"""Work on a cluster, one file of rows at a time, through Ray Data."""

import logging
import pickle
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from semcomp.errors import UserError
from semcomp_platform.cluster import Cluster
from semcomp_platform.progress import progress_bar

RETRIES = 3
"""How often a part is tried again after its worker dies. Ray's default would try a part that kills it for ever."""

T = TypeVar("T")
R = TypeVar("R")


def write_part(table: pa.Table, path: Path) -> Path:
    """An uncompressed Arrow IPC file, which can be mapped into memory."""
    with pa.ipc.new_file(str(path), table.schema) as writer:
        writer.write_table(table.combine_chunks())
    return path


class _Worker:
    """A user's mistake comes back as a value, so Ray neither retries it nor wraps it in a traceback."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self.work = work

    def __call__(self, batch: pa.Table) -> pa.Table:
        results = []
        for part in batch["part"].to_pylist():
            try:
                results.append(pickle.dumps(self.work(pickle.loads(part))))
            except UserError as error:
                results.append(pickle.dumps(error))
        return pa.table({"index": batch["index"], "result": results})


def map_parts(cluster: Cluster, work: Callable[[T], R], parts: Sequence[T], title: str, pool: bool = False) -> list[R]:
    """`work` on each part, with the results in order. Parts and results are small; the rows themselves are in files.

    With `pool`, each actor of a pool keeps its copy of `work`, and so whatever that loads on its first call.
    """
    if not parts:
        return []
    cluster.start()
    import ray.data

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    items = [{"index": index, "part": pickle.dumps(part)} for index, part in enumerate(parts)]
    dataset = ray.data.from_items(items, override_num_blocks=len(items))
    # Ray has yet to give the limits on retries the named parameters that it asks for.
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
    if pool:
        size = min(len(parts), int(cluster.resources()["CPU"]))
        dataset = dataset.map_batches(
            _Worker,
            fn_constructor_args=(work,),
            compute=ray.data.ActorPoolStrategy(size=size, max_tasks_in_flight_per_actor=1),
            num_cpus=cluster.cpus_per_worker(size),
            max_task_retries=RETRIES,
            batch_size=1,
            batch_format="pyarrow",
        )
    else:
        dataset = dataset.map_batches(_Worker(work).__call__, max_retries=RETRIES, batch_size=1, batch_format="pyarrow")
    results: dict[int, R] = {}
    with progress_bar(title, len(parts)) as advance_to:
        for batch in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            for row in batch.to_pylist():
                results[row["index"]] = result = pickle.loads(row["result"])
                if isinstance(result, UserError):
                    raise result
            advance_to(len(results))
    return [results[index] for index in range(len(parts))]
