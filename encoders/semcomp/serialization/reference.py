"""Whatever may stand as the MODEL of a command: one of semcomp's, or a transformer as a baseline."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from semcomp.errors import UserError, require_extra
from semcomp.inference.precision import Precision, default_precision
from semcomp.io.files import digest, fingerprint, read_json
from semcomp.io.hub import PREFIX, is_commit, on_hub, pinned, repository
from semcomp.io.paths import AnyPath, Location, as_path, local_copy, sizes
from semcomp.io.prefixes import split_prefix, with_prefix
from semcomp.serialization.config import read_config, shipped_digest

if TYPE_CHECKING:
    from semcomp.inference.embedder import Embedder


@dataclass(frozen=True)
class ModelReference:
    """A model's folder, or its name and commit on the Hugging Face hub, from which each machine fetches its own copy.

    Finding one does not load PyTorch.
    """

    where: AnyPath | str
    is_baseline: bool
    prefix: str | None = None
    """What a baseline puts before each text. None leaves it to the model's own prompts."""
    asked: str | None = field(default=None, compare=False)
    """A baseline's `OWNER/NAME[@REVISION]` on the hub, before it was pinned."""
    precision: Precision = field(default_factory=default_precision, compare=False)
    """That of the process which found it, wherever it is opened."""

    @property
    def name(self) -> str:
        """What `find_model` takes to give this model again, wherever its branch has moved."""
        scheme = PREFIX if isinstance(self.where, str) and self.is_baseline else ""
        return with_prefix(f"{scheme}{self.where}", self.prefix)

    @property
    def lasting_name(self) -> str:
        """`name`, but for a shipped model, which lies wherever the package is installed."""
        return Path(str(self.where)).name if shipped_digest(self.where) else self.name

    @property
    def index(self) -> AnyPath | None:
        """A small file that is there whenever the folder is."""
        if isinstance(self.where, str):
            return None
        return modules if (modules := self.where / "modules.json").is_file() else self.where / "config.json"

    def open(self, device: str = "cpu") -> Embedder:
        if not self.is_baseline:
            from semcomp.serialization.loading import open_model

            return open_model(self.where, device, self.precision)
        from semcomp.models.transformer.heads import open_baseline

        if isinstance(self.where, str):
            return open_baseline(self.where, device, self.prefix, self.where)
        with local_copy(self.where) as copy:
            return open_baseline(str(copy), device, self.prefix, str(self.where))

    def digest(self) -> str:
        """A hash of the files' contents, or of a baseline's name and commit; and of its prefix.

        A shipped model keeps the one that it first had.
        """
        if self.prefix is not None:
            return fingerprint([ModelReference(self.where, self.is_baseline).digest(), self.prefix])
        if kept := shipped_digest(self.where):
            return kept
        if isinstance(self.where, str) and self.is_baseline:
            return fingerprint(self.where)
        with local_copy(read_config(self.where)[0] if isinstance(self.where, str) else self.where) as copy:
            return digest(sizes(copy))

    def unpinned_digests(self) -> set[str]:
        """Of a baseline's name as it was given, which stored work may have. Such work may be of any commit."""
        if self.asked is None or self.prefix is not None:
            return set()
        repo, revision = repository(self.asked)
        return {fingerprint(repo if is_commit(revision) else self.asked)}

    def unpinned_warning(self, work: str, remedy: str) -> str:
        return (
            f"{work} recorded no commit, and {self.name} is used now. If that model has changed on the hub "
            f"since, two versions of it will be mixed; to be sure, {remedy}."
        )

    def revision(self) -> str:
        """Changes whenever a file or the prefix does, and reads no file."""
        if self.prefix is not None:
            return fingerprint([ModelReference(self.where, self.is_baseline).revision(), self.prefix])[:12]
        if isinstance(self.where, str):
            return fingerprint(self.where)[:12]
        if isinstance(self.where, Path):
            stamps = {str(file): (size, file.stat().st_mtime_ns) for file, size in sizes(self.where).items()}
        else:
            stamps = {str(file): (info.size, info.mtime_ns) for file, info in self.where.listing().items()}
        return fingerprint(stamps)[:12]


THEIRS = "sentence-transformers/"
_pinned_once = cache(pinned)
"""So that a command keeps to one commit, and a server that watches its model does not poll the hub."""


def _holds_transformer(folder: AnyPath) -> bool:
    """As sentence-transformers or transformers saves one."""
    if (folder / "modules.json").is_file():
        return True
    config = read_json(file) if (file := folder / "config.json").is_file() else None
    return isinstance(config, dict) and "model_type" in config


def find_model(name: Location) -> ModelReference:
    """`hf:OWNER/NAME`, or `sentence-transformers/NAME` if that is no folder, names a model on the hub.

    A baseline's name may end in `#prefix=TEXT`.
    """
    path, prefix = split_prefix(name)
    where: AnyPath | str
    if isinstance(path, str) and path.removeprefix(PREFIX).startswith(THEIRS) and not as_path(path).exists():
        # Offline, such a model may be in that library's own cache alone.
        where, ours = _pinned_once(path, os.environ.get("SENTENCE_TRANSFORMERS_HOME"))[0], False
    elif on_hub(path):
        where, ours = _pinned_once(path)
    else:
        ours = not _holds_transformer(as_path(path))
        where = read_config(path)[0] if ours else as_path(path)
    if ours:
        if prefix is not None:
            raise UserError(f"{path} is one of semcomp's models, which learn with no prefix; leave #prefix= out.")
        return ModelReference(where, False)
    require_extra("transformers", "sentence_transformers", what=path)
    if isinstance(where, str):
        return ModelReference(where.removeprefix(PREFIX), True, prefix, str(path).removeprefix(PREFIX))
    return ModelReference(where, True, prefix)
