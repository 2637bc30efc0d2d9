"""Prepare, train and evaluate: the whole of `semcomp run`."""

import logging
import time
from pathlib import Path
from typing import Any

from semcomp.errors import UserError
from semcomp.files import digest, read_json, write_json
from semcomp.folder import read_config
from semcomp.shards import Shards
from semcomp_platform.assembly import assemble
from semcomp_platform.cluster import Cluster
from semcomp_platform.parsing import parse_shards
from semcomp_platform.places import find_vectors
from semcomp_platform.prepare import prepare
from semcomp_platform.recipe import Recipe
from semcomp_platform.run_folder import RunFolder
from semcomp_platform.training import Job, train

log = logging.getLogger(__name__)


def run(
    cluster: Cluster,
    recipe: Recipe,
    out: str | Path,
    *,
    workers: int = 1,
    gpus_per_worker: int = 0,
    resume: bool = False,
    test: bool = True,
) -> dict[str, Any]:
    """Leaves `out/model`, and returns what it writes to `out/metrics.json`."""
    began = time.monotonic()
    folder = RunFolder(Path(out).expanduser().resolve())
    with folder.claimed(resume):
        if workers > 1 or gpus_per_worker:
            cluster.cpus_per_worker(workers, gpus_per_worker)
        job = plan(cluster, recipe, folder, test, {"workers": workers, "gpus_per_worker": gpus_per_worker})
        train(cluster, job, workers, gpus_per_worker)
        metrics = read_json(folder.metrics) | {"model": str(folder.model)}
        metrics["training"]["seconds"] = round(time.monotonic() - began, 1)
        write_json(folder.metrics, metrics)
        folder.finish()
    return metrics


def plan(cluster: Cluster, recipe: Recipe, folder: RunFolder, test: bool, team: dict[str, int]) -> Job:
    """Everything before the first step: the shards, the untrained model and the run's record."""
    vectors = find_vectors(recipe.vectors)
    shards = prepare(cluster, recipe.corpus, recipe.source, tokenizer=recipe.tokenizer)
    if empty := [name for name in ("train", "dev") if not shards.rows.get(name)]:
        raise UserError(f"The corpus leaves no {empty[0]} rows to use (it has {shards.rows}); give it more rows.")
    inputs = {"data": _data(shards), "vectors": vectors and {"file": vectors.name, "fingerprint": digest([vectors])}}
    recipe = recipe.model_copy(update={"vectors": str(vectors or "none")})
    folder.check_same(recipe, inputs)

    model = None if folder.trained else assemble(recipe, shards, vectors)
    folder.begin(recipe, inputs | team)
    if model is not None:
        model.save(folder.start)
    start = folder.start if folder.start.exists() else folder.model
    if read_config(start)[1]["model"]["parser"] and (recipe.reparse or "left" not in shards.columns):
        shards = parse_shards(cluster, shards, start)

    scored = {name: shards.split(name) for name in ["dev", *["test"] * test] if shards.rows.get(name)}
    if test and "test" not in scored:
        log.info("The corpus has no test rows, so only dev is scored.")
    about = {
        "data": inputs["data"],
        "vectors": vectors and vectors.name,
        "reparse": recipe.reparse,
        "training": recipe.train.model_dump(mode="json"),
    }
    return Job(start, folder.path, recipe.train, shards.split("train"), scored, about)


def _data(shards: Shards) -> dict[str, Any]:
    facts = {key: shards.manifest[key] for key in ("corpus", "credit", "fingerprint", "source_digest")}
    dropped = {name: split["dropped"] for name, split in shards.manifest["splits"].items()}
    return facts | {"rows": shards.rows, "dropped": dropped}
