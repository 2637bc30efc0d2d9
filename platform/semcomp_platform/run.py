"""Prepare, train and evaluate: the whole of `semcomp run`."""

import time
from typing import Any

from semcomp.files import read_json, write_json
from semcomp.storage import Location, place
from semcomp_platform.cluster import Cluster
from semcomp_platform.planning import Planner
from semcomp_platform.recipe import Recipe
from semcomp_platform.run_folder import RunFolder, claimed_for
from semcomp_platform.sharing import require_writable
from semcomp_platform.training import train


def run(
    cluster: Cluster,
    recipe: Recipe,
    out: Location,
    *,
    workers: int = 1,
    gpus_per_worker: int = 0,
    resume: bool = False,
    test: bool = True,
) -> dict[str, Any]:
    """Leaves `out/model`, and returns what it writes to `out/metrics.json`."""
    began = time.monotonic()
    folder = RunFolder(place(out))
    with claimed_for("run", folder.path, resume):
        require_writable(cluster, folder.path, "--out")
        if workers > 1 or gpus_per_worker:
            cluster.cpus_per_worker(workers, gpus_per_worker)
        team = {"workers": workers, "gpus_per_worker": gpus_per_worker}
        train(cluster, Planner(cluster, recipe, folder.path).job(recipe, folder, test, team), **team)
        metrics = read_json(folder.metrics) | {"model": str(folder.model)}
        metrics["training"]["seconds"] = round(time.monotonic() - began, 1)
        write_json(folder.metrics, metrics)
        folder.finish()
    return metrics
