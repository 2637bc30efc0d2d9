"""A run's folder, and the record in it from which every number can be rerun."""

import os
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil
import torch
import yaml

from semcomp import __version__
from semcomp.errors import UserError
from semcomp.files import published, read_versioned, write_json
from semcomp_platform.places import claimed
from semcomp_platform.recipe import Recipe

FORMAT_VERSION = 1
_MAY_CHANGE = ("train.max_steps", "train.epochs", "train.patience")
_NOT_COMPARED = ("description", "source", "vectors")
"""The data and the vectors are compared by their fingerprints, so their files may move."""


def hardware() -> dict[str, Any]:
    processor = platform.processor() or platform.machine()
    if (listing := Path("/proc/cpuinfo")).exists():
        names = (line.partition(":")[2].strip() for line in listing.read_text().splitlines() if "model name" in line)
        processor = next(names, processor)
    gpus = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    memory = round(psutil.virtual_memory().total / 2**30, 1)
    return {"system": platform.platform(), "cpu": processor, "cores": os.cpu_count(), "memory_gb": memory, "gpus": gpus}


class RunFolder:
    """`.start` holds the untrained model until `model` holds the trained one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.record, self.metrics = path / "run.json", path / "metrics.json"
        self.start, self.model = path / ".start", path / "model"

    @contextmanager
    def claimed(self, resume: bool) -> Iterator[None]:
        """Keep other runs out, and refuse a folder that is in use or that holds anything but the run to resume."""
        with claimed(self.path):
            if self.record.exists():
                if not resume:
                    raise UserError(f"{self.path} holds a run already; add --resume, or choose another --out.")
            elif self.path.is_file() or any(not path.name.endswith(".draft") for path in self.path.glob("*")):
                raise UserError(f"{self.path} holds something that is not a run; give --out a new or empty folder.")
            yield

    @property
    def trained(self) -> bool:
        return (self.path / "checkpoints" / "last.safetensors").exists()

    def check_same(self, recipe: Recipe, inputs: dict[str, Any]) -> None:
        """A run that has taken no step yet may be resumed with any recipe."""
        if not self.trained:
            return
        before = read_versioned(self.record, FORMAT_VERSION)
        old, new = Recipe.of(before["recipe"]).settings(), recipe.settings()
        for key in old | new:
            if old.get(key) != new.get(key) and key not in _MAY_CHANGE + _NOT_COMPARED:
                raise UserError(
                    f"The run in {self.path} has {key}={old.get(key)}, not {new.get(key)}; resume it with the same "
                    f"settings, of which only {', '.join(_MAY_CHANGE)} may change."
                )
        for kind, flag in (("data", "--source"), ("vectors", "--vectors")):
            if (before[kind] or {}).get("fingerprint") != (inputs[kind] or {}).get("fingerprint"):
                raise UserError(f"The run in {self.path} started from other {kind}; resume it with the same {flag}.")

    def begin(self, recipe: Recipe, facts: dict[str, Any]) -> None:
        values = recipe.model_dump(mode="json")
        versions = {"semcomp": __version__, "python": platform.python_version()}
        versions |= {name: version(name) for name in ("torch", "ray", "pyarrow", "polars", "numpy", "numba")}
        record = {"recipe": values, "seed": recipe.train.seed, **facts, "versions": versions, "hardware": hardware()}
        write_json(self.record, {"format_version": FORMAT_VERSION, **record})
        with published(self.path / "recipe.yaml") as draft:
            draft.write_text(yaml.safe_dump(values, sort_keys=False, allow_unicode=True), encoding="utf-8")

    def finish(self) -> None:
        for leftover in (self.start, self.path / ".ray"):
            shutil.rmtree(leftover, ignore_errors=True)
