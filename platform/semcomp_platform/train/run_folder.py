"""A run's folder, and the record in it from which every number can be rerun."""

import logging
import os
import platform
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil
import torch
import yaml

from semcomp import __version__
from semcomp.errors import UserError
from semcomp.io import lease
from semcomp.io.atomic import atomic_write, remove_drafts
from semcomp.io.locks import claimed
from semcomp.io.paths import AnyPath, remove_folder
from semcomp.training.checkpoints import Checkpoints
from semcomp_platform.recipes.schema import Recipe
from semcomp_platform.runtime.storage_checks import require_output
from semcomp_platform.train.resuming import RECORD_FORMAT, require_same

_MAY_CHANGE = ("train.max_steps", "train.epochs", "train.patience")

log = logging.getLogger(__name__)


def gpu_names() -> list[str]:
    """Of those that PyTorch can use. It counts GPUs whose driver is too old for it, and fails on first touching one."""
    with warnings.catch_warnings(action="ignore"), suppress(RuntimeError):
        if torch.cuda.is_available():
            return [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    return []


def hardware() -> dict[str, Any]:
    processor = platform.processor() or platform.machine()
    if (listing := Path("/proc/cpuinfo")).exists():
        names = (line.partition(":")[2].strip() for line in listing.read_text().splitlines() if "model name" in line)
        processor = next(names, processor)
    gpus = gpu_names()
    memory = round(psutil.virtual_memory().total / 2**30, 1)
    return {"system": platform.platform(), "cpu": processor, "cores": os.cpu_count(), "memory_gb": memory, "gpus": gpus}


@contextmanager
def claimed_for(kind: str, folder: AnyPath, resume: bool) -> Iterator[None]:
    """Keep other commands out, and refuse a folder that holds anything but the `run` or `sweep` to resume."""
    foreign = UserError(f"{folder} holds something that is not a {kind}; give --out a new or empty folder.")
    if folder.is_file():
        raise foreign
    require_output(folder, "--out")
    with claimed(folder, inside=True):
        if (folder / f"{kind}.json").exists():
            if not resume:
                raise UserError(f"{folder} holds a {kind} already; add --resume, or choose another --out.")
        elif any(e.name != "shards" and not e.name.endswith((".draft", lease.SUFFIX)) for e in folder.glob("*")):
            raise foreign
        if isinstance(folder, Path):
            for name in (f"{kind}.json", "recipe.yaml", "metrics.json", ".start", "model"):
                remove_drafts(folder / name)
        yield


def write_recipe(path: AnyPath, recipe: Recipe) -> None:
    with atomic_write(path) as draft:
        values = recipe.values()
        draft.write_text(yaml.safe_dump(values, sort_keys=False, allow_unicode=True), encoding="utf-8")


class RunFolder:
    """`.start` holds the untrained model until `model` holds the trained one."""

    def __init__(self, path: AnyPath) -> None:
        self.path = path
        self.record, self.metrics = path / "run.json", path / "metrics.json"
        self.start, self.model = path / ".start", path / "model"

    @property
    def checkpointed(self) -> bool:
        return Checkpoints(self.path / "checkpoints").last.exists()

    @property
    def trained(self) -> bool:
        """Whether it has a checkpoint to go on from, or has finished."""
        return self.checkpointed or self.metrics.exists()

    @property
    def step(self) -> int:
        """That of its last checkpoint."""
        return Checkpoints(self.path / "checkpoints").last_step()

    def check_same(self, recipe: Recipe, inputs: dict[str, Any]) -> None:
        """A run that has taken no step yet may be resumed with any recipe."""
        if self.trained:
            before = RECORD_FORMAT.read(self.record)
            require_same(f"The run in {self.path}", before, recipe, inputs, _MAY_CHANGE)

    def begin(self, recipe: Recipe, facts: dict[str, Any]) -> None:
        values = recipe.values()
        versions = {"semcomp": __version__, "python": platform.python_version()}
        versions |= {name: version(name) for name in ("torch", "ray", "pyarrow", "polars", "numpy", "numba")}
        record = {"recipe": values, "seed": recipe.train.seed, **facts, "versions": versions, "hardware": hardware()}
        RECORD_FORMAT.write(self.record, record)
        write_recipe(self.path / "recipe.yaml", recipe)

    def undo_begin(self) -> None:
        """So that the same `--out` serves again once a mistake is mended."""
        remove_folder(self.start)
        (self.path / "recipe.yaml").unlink(missing_ok=True)
        self.record.unlink(missing_ok=True)

    def finish(self) -> None:
        remove_folder(self.start)
