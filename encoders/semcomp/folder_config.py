"""A model folder's `config.json`, which can be read without PyTorch."""

import re
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from semcomp.errors import UserError
from semcomp.files import read_versioned
from semcomp.hub import PREFIX, downloaded, on_hub
from semcomp.storage import Location, Place, place

if TYPE_CHECKING:
    from semcomp.seen import Hashes

FORMAT_VERSION = 1
SHIPPED = ("starter", "starter-embed")
"""The models that come with the package, each in a folder of its name beside this file."""


def read_config(path: Location) -> tuple[Place, dict[str, Any]]:
    """The model folder at `path`, or in the run folder at `path`, and its `config.json`.

    `path` may be `hf:OWNER/NAME`, or one of `SHIPPED` unless the current folder holds a model of that name.
    """
    given = downloaded(path) if on_hub(path) else place(path)
    for folder in [given, given / "model", *(Path(__file__).with_name(name) for name in SHIPPED if name == path)]:
        if (folder / "config.json").is_file():
            if (folder / "modules.json").is_file():
                raise UserError(f"{path} is a sentence-transformers model; use it with embed, evaluate or serve.")
            return folder, read_versioned(folder / "config.json", FORMAT_VERSION)
    remedy = f"give a finished run's folder, {' or '.join(SHIPPED)}"
    if isinstance(path, str) and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(@.+)?", path) and not given.exists():
        remedy = f"give a finished run's folder, or write {PREFIX}{path} for a repository on the Hugging Face Hub"
    raise UserError(f"{path} is not a model folder, for it has no config.json; {remedy}.")


def read_seen(folder: Place, config: dict[str, Any]) -> "Hashes | None":
    """The hashes of the model's training sentences, if it kept them."""
    import numpy as np

    from semcomp.seen import FILE

    if FILE not in config["files"]:
        return None
    try:
        return np.load(BytesIO((folder / FILE).read_bytes()), allow_pickle=False)
    except (OSError, ValueError, EOFError):
        raise UserError(f"The model in {folder} is incomplete or damaged ({FILE}); copy it again.") from None
