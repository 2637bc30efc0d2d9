"""Checking and preparing the arguments that several functions take."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from semcomp.errors import UserError
from semcomp.io.paths import Location, RemotePath
from semcomp.io.scratch import scratch_folder
from semcomp_platform.runtime.mapping import Pool

if TYPE_CHECKING:
    from semcomp.model import Model


MOST_WORKERS = 100_000


def require_range(kind: type, low: float, high: float, **options: Any) -> None:
    for name, value in options.items():
        if value is not None and not (isinstance(value, kind) and low <= value <= high):  # type: ignore[operator]
            number = "a whole number" if kind is Integral else "a number"
            raise UserError(f"{name} cannot be {value!r}; give {number} from {low:,} to {high:,}.")


def checked_pool(workers: int | None, gpus_per_worker: float) -> Pool:
    require_range(Integral, 1, MOST_WORKERS, workers=workers)
    require_range(Real, 0, 1, gpus_per_worker=gpus_per_worker)
    return Pool(workers, gpus_per_worker)


@contextmanager
def saved(model: Location | Model) -> Iterator[Location]:
    """Workers load a model from its folder, so one in memory gets a folder for as long as the block lasts."""
    if isinstance(model, str | os.PathLike | RemotePath):
        yield model
    elif "semcomp.model" in sys.modules and isinstance(model, sys.modules["semcomp.model"].Model):
        with scratch_folder() as scratch:
            model.save_in_run(scratch)
            yield scratch / "model"
    else:
        raise UserError(f"The model is {type(model).__name__}; give a name, a folder, a run or one that is loaded.")
