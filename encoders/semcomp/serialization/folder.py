"""The model folder: everything that a model needs, and no pickle."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from safetensors import SafetensorError

from semcomp.errors import UserError, needing_memory
from semcomp.io.atomic import UNFINISHED, atomic_write
from semcomp.io.paths import CONFIG, STAGED, AnyPath, Location, sizes, snapshot, whole_version
from semcomp.serialization.checksums import KEY, checksums_of, verify
from semcomp.serialization.config import SHARES, ModelConfig, read_config
from semcomp.serialization.migrations import MODEL_FORMAT
from semcomp.serialization.version import __version__

WEIGHTS = "weights.safetensors"
WORDS_PREFIX = "backbone.words."
"""Of the token embedding's weights, which it stores in a form of its own."""

T = TypeVar("T")


@contextmanager
def writing_folder(
    folder: AnyPath, config: ModelConfig, about: dict[str, Any], shares: str | None = None
) -> Iterator[Path]:
    """An empty folder to fill. It gets its `config.json`, and then takes the place of any model at `folder`."""
    if folder.exists() and not (folder.is_dir() and _only_a_model(folder)):
        raise UserError(f"{folder} holds something other than a model; save into a new folder.")
    with atomic_write(folder) as draft:
        draft.mkdir()
        yield draft
        files = sorted({"config.json", *(path.name for path in draft.iterdir())})
        values = {"semcomp_version": __version__, "model": asdict(config), "about": about, "files": files}
        values |= {SHARES: shares} if shares else {}
        values[KEY] = checksums_of(draft, values["model"])
        MODEL_FORMAT.write(draft / "config.json", values)


def _only_a_model(folder: AnyPath) -> bool:
    """Or what a killed save left. A store may go on listing a folder whose files have gone."""
    present = {path.name for path in folder.iterdir() if isinstance(path, Path) or path.is_file() or sizes(path)}
    if not present or any(name.startswith((UNFINISHED, STAGED)) for name in present):
        return True
    try:
        return present <= set(read_config(folder)[1].get("files", ()))
    except UserError:
        return False


def read_folder(path: Location, read: Callable[[Path, dict[str, Any]], T]) -> T:
    """`read` is given the folder on this machine's disk, once it has passed its checksums, and its `config.json`.

    If another model is saved there meanwhile, the result is of one of the two.
    """
    folder = read_config(path)[0]
    if isinstance(folder, Path):
        before = whole_version(folder)
        try:
            result = _checked(folder, folder, read)
            if whole_version(folder) == before:
                return result
        except Exception:
            if whole_version(folder) == before:
                raise
    with needing_memory(f"the model in {folder}"), snapshot(folder) as copy:
        return _checked(copy, folder, read)


def _checked(copy: Path, shown: AnyPath, read: Callable[[Path, dict[str, Any]], T]) -> T:
    try:
        with needing_memory(f"the model in {shown}"):
            verify(copy, config := MODEL_FORMAT.read(copy / CONFIG), shown)
            return read(copy, config)
    except (OSError, SafetensorError, KeyError, TypeError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        if isinstance(error, OSError) and error.errno not in (None, errno.ENOENT, errno.EISDIR, errno.ENOTDIR):
            raise UserError(f"The model in {shown} cannot be read ({cause}); mend that, and try again.") from None
        raise UserError(f"The model in {shown} is incomplete or damaged ({cause}); copy it again.") from None
