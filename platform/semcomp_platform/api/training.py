"""`run` and `sweep`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import semcomp
from semcomp.io.paths import AnyPath, Location, as_path
from semcomp_platform.api.arguments import MOST_WORKERS, require_range
from semcomp_platform.data.frames import Source, is_frame
from semcomp_platform.recipes.loader import (
    RecipeLike,
    Settings,
    read_recipe,
    recipe_to_run,
)
from semcomp_platform.recipes.schema import Recipe
from semcomp_platform.registry import CORPORA
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.progress import showing_progress

if TYPE_CHECKING:
    from semcomp.model import Model


@dataclass
class Run:
    """A finished run or sweep, with `metrics` as `--json` gives them. It may stand wherever its `folder` does."""

    folder: AnyPath
    metrics: dict[str, Any]

    @cached_property
    def model(self) -> Model:
        return semcomp.load(str(self.folder / "model"))

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        scores = "".join(f", {split}={self.metrics[split]}" for split in ("dev", "test") if split in self.metrics)
        return f"Run({str(self.folder)!r}{scores})"


def _repeated(recipe: RecipeLike, plan: Recipe) -> AnyPath | None:
    """The run whose `recipe.yaml` was given, if the corpus is still that run's."""
    if not isinstance(recipe, str | os.PathLike) or (file := as_path(recipe)).name != "recipe.yaml":
        return None
    stored = read_recipe(str(file)).get("corpus")
    return file.parent if isinstance(stored, dict) and plan.corpus == CORPORA.complete(stored) else None


@contextmanager
def _planned(
    kind: str, recipe: RecipeLike, settings: Settings | None, source: Source, out: Location, resume: bool, **values: Any
) -> Iterator[Recipe]:
    """The recipe of a `run` or a `sweep`, with the path of a frame's copy as its source."""
    from semcomp_platform.corpora.frame_copies import for_training

    begun, values["source"] = resume and (as_path(out) / f"{kind}.json").is_file(), None if is_frame(source) else source
    plan = recipe_to_run(recipe, settings, sweeps=kind == "sweep", begun=begun, **values)
    with for_training(source, plan.corpus, as_path(out)) as path:
        yield plan.model_copy(update={"source": str(path)}) if is_frame(source) else plan


def run(
    recipe: RecipeLike,
    out: Location,
    *,
    source: Source = None,
    vectors: Location | None = None,
    preset: str | None = None,
    settings: Settings | None = None,
    encoding: str | None = None,
    workers: int = 1,
    gpus_per_worker: int = 0,
    resume: bool = False,
    no_test: bool = False,
    address: str | None = None,
    ray: bool = False,
    progress: bool = True,
) -> Run:
    """Prepare a corpus, train a model on it into the new folder `out`, and score it on dev and test.

    recipe:   a name from `semcomp list`, a YAML file, a recipe's values, or what `load_recipe` gave
    source:   a path or URI, a pandas or polars frame, an Arrow table, a Hugging Face dataset, a dict of columns, or a
              dict of those by split
    settings: by dotted key, as in `{"corpus.label": "intent", "encoder": MyEncoder}`
    ray:      use Ray even for one worker and a small corpus, which otherwise run in this process
    progress: show messages and bars; without it, only warnings
    """
    from semcomp_platform.train.run import run

    require_range(Integral, 1, MOST_WORKERS, workers=workers)
    require_range(Integral, 0, 1, gpus_per_worker=gpus_per_worker)
    with (
        showing_progress(progress),
        _planned(
            "run", recipe, settings, source, out, resume, encoding=encoding, vectors=vectors, preset=preset
        ) as plan,
        Cluster(address, ray or workers > 1) as cluster,
    ):
        scale = {"workers": int(workers), "gpus_per_worker": int(gpus_per_worker)}
        like = _repeated(recipe, plan)
        return Run(as_path(out), run(cluster, plan, out, resume=resume, test=not no_test, like=like, **scale))


def sweep(
    recipe: RecipeLike,
    out: Location,
    *,
    source: Source = None,
    vectors: Location | None = None,
    preset: str | None = None,
    settings: Settings | None = None,
    encoding: str | None = None,
    trials: int = 12,
    seeds: int = 1,
    parallel: int | None = None,
    workers: int = 1,
    gpus_per_worker: int = 0,
    resume: bool = False,
    no_test: bool = False,
    address: str | None = None,
    progress: bool = True,
) -> Run:
    """Search the recipe's hyperparameters on dev with Ray Tune, and give the winner. `metrics` lists every trial.

    The arguments are as in `run`. `settings={"search.train.epochs": [2, 4]}` adds to the search space.
    """
    from semcomp_platform.sweeps.sweep import sweep

    require_range(Integral, 1, 1000, trials=trials)
    require_range(Integral, 1, 20, seeds=seeds)
    require_range(Integral, 1, MOST_WORKERS, workers=workers, parallel=parallel)
    require_range(Integral, 0, 1, gpus_per_worker=gpus_per_worker)
    with (
        showing_progress(progress),
        _planned(
            "sweep", recipe, settings, source, out, resume, encoding=encoding, vectors=vectors, preset=preset
        ) as plan,
        Cluster(address) as cluster,
    ):
        counts = {"trials": trials, "seeds": seeds, "workers": workers, "gpus_per_worker": gpus_per_worker}
        options = {name: int(count) for name, count in counts.items()}
        metrics = sweep(cluster, plan, out, parallel=parallel, resume=resume, test=not no_test, **options)
        return Run(as_path(out), metrics)
