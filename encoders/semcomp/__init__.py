"""Sentence encoders that build a phrase's meaning from its parts.

Importing this package loads nothing heavy; PyTorch is imported when a model needs it, and Ray never.
"""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

from semcomp.errors import UserError
from semcomp.serialization.version import __version__

if TYPE_CHECKING:
    from semcomp.model import Model

__all__ = ["UserError", "__version__", "load"]


def load(path: str | PathLike[str], device: str = "cpu", precision: str | None = None) -> Model:
    """Open `"starter"`, `"starter-embed-2"`, `"hf:OWNER/NAME"`, or a model or run folder at a path or a URI.

    `precision` is that of `encode` on a CPU: "int16", "float32", or "auto", which is int16 for the shipped models, and
    where PyTorch is not installed. By default it is `$SEMCOMP_PRECISION`, or else "auto".
    """
    from semcomp.inference.precision import checked_precision
    from semcomp.serialization.loading import open_model

    model = open_model(path, device, None if precision is None else checked_precision(precision))
    if precision == "int16":
        model.precision = precision  # Refuses a model that has no such path.
    return model
