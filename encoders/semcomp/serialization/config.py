"""A model folder's `config.json`, which can be read without PyTorch."""

import re
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from semcomp.config import ComponentSpec
from semcomp.errors import UserError
from semcomp.io.hub import PREFIX, downloaded, on_hub
from semcomp.io.paths import AnyPath, Location, as_path, whole_version
from semcomp.serialization.migrations import MODEL_FORMAT

if TYPE_CHECKING:
    from semcomp.text.hashing.overlap import Hashes

SHIPPED = ("starter", "starter-embed", "starter-embed-2", "starter-match")
"""The models that come with the package, each in a folder of its name."""
_PRETRAINED = Path(__file__).parents[1] / "pretrained"
SHARES = "shares"
"""A key of a shipped model's `config.json`, which names another. Its folder lacks the token embedding, which is that
one's, and the hashes of the sentences that the other has seen."""
_DIGESTS = {
    "starter": "991932391daaab00cae5",
    "starter-embed": "dd1752503ac68dd53e3b",
    "starter-embed-2": "10504885eeeb39b4bdf2",
    "starter-match": "aed53e51abdb757e740f",
}
"""Of their first files. Stored embeddings, results and teachers' columns know a model by its digest, and a
shipped model keeps its weights, so these outlast any edit of its other files."""


@dataclass(frozen=True)
class ModelConfig:
    """The parts of a model, each with all of its settings."""

    tokenizer: ComponentSpec
    words: ComponentSpec
    encoder: ComponentSpec
    task: ComponentSpec
    parser: ComponentSpec | None
    labels: list[str]


def read_config(path: Location) -> tuple[AnyPath, dict[str, Any]]:
    """The model folder at `path`, or in the run folder at `path`, and its `config.json`.

    `path` may be `hf:OWNER/NAME`, or one of `SHIPPED` unless the current folder holds a model of that name.
    """
    given = downloaded(path) if on_hub(path) else as_path(path)
    for folder in [given, given / "model", *(_PRETRAINED / name for name in SHIPPED if name == path)]:
        if (folder / "config.json").is_file():
            if (folder / "modules.json").is_file():
                raise UserError(f"{path} is a sentence-transformers model; use it with embed, evaluate or serve.")
            return folder, MODEL_FORMAT.read(folder / "config.json")
    for kind in ("run", "sweep"):
        for folder in [given, given.parent] if given.name == "model" else [given]:
            if (folder / "metrics.json").is_file() and (folder / "to-label.csv").is_file() and kind == "run":
                raise UserError(f"The run in {folder} had no labels, so it has no model; fill in its to-label.csv.")
            if (folder / f"{kind}.json").is_file():
                raise UserError(
                    f"The {kind} in {folder} has not finished, so it has no model yet; wait for it or, if it was "
                    f"stopped, give its `semcomp {kind}` command again with --resume."
                )
    remedy = f"give a finished run's folder, {' or '.join(SHIPPED)}"
    if isinstance(path, str) and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(@.+)?", path) and not given.exists():
        remedy = f"give a finished run's folder, or write {PREFIX}{path} for a repository on the Hugging Face Hub"
    raise UserError(f"{path} is not a model folder, for it has no config.json; {remedy}.")


def shipped_folder(name: str) -> Path:
    if name not in SHIPPED:
        raise UserError(f"This model shares the words of {name!r}, which this semcomp lacks; upgrade it.")
    return _PRETRAINED / name


def shipped_digest(folder: object) -> str | None:
    """None for any folder but a shipped model's own."""
    if isinstance(folder, Path) and folder.resolve().parent == _PRETRAINED.resolve():
        return _DIGESTS.get(folder.resolve().name)
    return None


def is_shipped(digest: object) -> bool:
    return digest in _DIGESTS.values()


def read_train_hashes(folder: AnyPath, config: dict[str, Any]) -> "Hashes | None":
    """The hashes of the model's training sentences. A private model has them only while it lies in its run."""
    import numpy as np

    from semcomp.text.hashing.overlap import FILE, checksum, union

    inside, recorded = FILE in config["files"], config["about"].get("seen")
    file = (whole_version(folder)[0] if inside else folder.parent) / FILE
    if not (inside or (recorded and folder.name == "model" and file.is_file())):
        return None
    try:
        seen = np.load(BytesIO(file.read_bytes()), allow_pickle=False)
    except (OSError, ValueError, EOFError):
        raise UserError(f"The model in {file.parent} is incomplete or damaged ({FILE}); copy it again.") from None
    if SHARES in config and (shared := read_train_hashes(*read_config(shipped_folder(config[SHARES])))) is not None:
        return union(seen, shared)
    return seen if inside or checksum(seen) == recorded else None
