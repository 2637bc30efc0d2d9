"""Prepare, train and evaluate: the whole of `semcomp run`."""

import time
from typing import Any

from semcomp.io.files import read_json, write_json
from semcomp.io.paths import AnyPath, Location, as_path
from semcomp_platform.recipes.schema import Recipe
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.storage_checks import require_writable
from semcomp_platform.train.checks import check_gpus
from semcomp_platform.train.compute import fit
from semcomp_platform.train.plan import Planner
from semcomp_platform.train.resuming import as_begun
from semcomp_platform.train.run_folder import RunFolder, claimed_for, gpu_names


def run(
    cluster: Cluster,
    recipe: Recipe,
    out: Location,
    *,
    workers: int = 1,
    gpus_per_worker: int = 0,
    resume: bool = False,
    test: bool = True,
    like: AnyPath | None = None,
) -> dict[str, Any]:
    """Leaves `out/model`, and returns what it writes to `out/metrics.json`. `like` is a run that this repeats."""
    began = time.monotonic()
    folder = RunFolder(as_path(out))
    with claimed_for("run", folder.path, resume):
        if workers > 1 or (gpus_per_worker and not (cluster.private and gpu_names())):
            cluster.cpus_per_worker(workers, gpus_per_worker)
        require_writable(cluster, folder.path, "--out")
        recipe = as_begun(recipe, folder.record if folder.trained else None)
        check_gpus(cluster, gpus_per_worker)
        scale = {"workers": workers, "gpus_per_worker": gpus_per_worker}
        job = Planner(cluster, recipe, folder.path, like).job(recipe, folder, test, scale, tested_later=False)
        fit(cluster, job, **scale)
        metrics = read_json(folder.metrics)
        metrics.setdefault("model", str(folder.model))
        metrics["training"]["seconds"] = round(time.monotonic() - began, 1)
        write_json(folder.metrics, metrics)
        folder.finish()
    return metrics
