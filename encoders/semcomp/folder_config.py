"""A model folder's `config.json`, which can be read without PyTorch."""

from typing import Any

from semcomp.errors import UserError
from semcomp.files import read_versioned
from semcomp.storage import Location, Place, place

FORMAT_VERSION = 1


def read_config(path: Location) -> tuple[Place, dict[str, Any]]:
    """The model folder at `path`, or in the run folder at `path`, and its `config.json`."""
    for folder in (place(path), place(path) / "model"):
        if (folder / "config.json").is_file():
            return folder, read_versioned(folder / "config.json", FORMAT_VERSION)
    raise UserError(f"{path} is not a model folder, for it has no config.json; give the DIR/model of a finished run.")
