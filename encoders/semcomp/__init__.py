"""Sentence encoders that build a phrase's meaning from its parts.

Importing this package loads nothing heavy; `load` brings in PyTorch, and nothing here ever imports Ray.
"""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

from semcomp.errors import UserError
from semcomp.version import __version__

if TYPE_CHECKING:
    from semcomp.model import Model

__all__ = ["UserError", "__version__", "load"]


def load(path: str | PathLike[str], device: str = "cpu") -> Model:
    """Open `"starter"`, `"starter-embed-2"`, `"hf:OWNER/NAME"`, or a model or run folder at a path or a URI."""
    from semcomp.loading import load_model

    return load_model(path).to(device)
