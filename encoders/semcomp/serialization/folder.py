"""The model folder: everything that a model needs, and no pickle."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from semcomp.errors import UserError
from semcomp.io.atomic import UNFINISHED, atomic_write
from semcomp.io.paths import AnyPath, Location, local_copy
from semcomp.serialization.checksums import KEY, checksums_of, verify
from semcomp.serialization.config import ModelConfig, read_config
from semcomp.serialization.migrations import MODEL_FORMAT
from semcomp.serialization.version import __version__

WEIGHTS = "weights.safetensors"
WORDS_PREFIX = "backbone.words."
"""Of the token embedding's weights, which it stores in a form of its own."""


@contextmanager
def writing_folder(folder: AnyPath, config: ModelConfig, about: dict[str, Any]) -> Iterator[Path]:
    """An empty folder to fill. It gets its `config.json`, and then takes the place of any model at `folder`."""
    if folder.exists() and not (folder.is_dir() and _only_a_model(folder)):
        raise UserError(f"{folder} holds something other than a model; save into a new folder.")
    with atomic_write(folder) as draft:
        draft.mkdir()
        yield draft
        files = sorted({"config.json", *(path.name for path in draft.iterdir())})
        values = {"semcomp_version": __version__, "model": asdict(config), "about": about, "files": files}
        values[KEY] = checksums_of(draft, values["model"])
        MODEL_FORMAT.write(draft / "config.json", values)


def _only_a_model(folder: AnyPath) -> bool:
    present = {path.name for path in folder.iterdir()}
    try:
        return not present or UNFINISHED in present or present <= set(read_config(folder)[1].get("files", ()))
    except UserError:
        return False


@contextmanager
def reading_folder(path: Location) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The folder on this machine's disk, once it has passed its checksums, and its `config.json`.

    A failure to read it is reported as damage.
    """
    folder, config = read_config(path)
    with local_copy(folder) as copy:
        try:
            verify(copy, config, folder)
            yield copy, config
        except (OSError, SafetensorError, KeyError, TypeError, RuntimeError) as error:
            cause = " ".join(str(error).split())[:200]
            raise UserError(f"The model in {folder} is incomplete or damaged ({cause}); copy it again.") from None
