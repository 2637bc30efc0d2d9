"""What a model keeps of its folder."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from safetensors import safe_open

from semcomp.io.scratch import scratch_folder
from semcomp.serialization.checksums import KEY
from semcomp.serialization.config import shipped_digest, shipped_folder
from semcomp.serialization.folder import WEIGHTS
from semcomp.text.hashing import overlap


@dataclass(frozen=True, repr=False)
class HeldFolder:
    """A shipped model's name, or else the files themselves, for the folder may be replaced or removed at any time."""

    name: str | None
    files: Mapping[str, bytes]

    @classmethod
    def of(cls, folder: Path, config: Mapping[str, Any]) -> Self:
        if shipped_digest(folder):
            return cls(folder.resolve().name, {})
        names = config[KEY]["files"].keys() - {overlap.FILE}
        return cls(None, {name: (folder / name).read_bytes() for name in names})

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        if self.name:
            yield shipped_folder(self.name)
            return
        with scratch_folder() as scratch:
            for name, content in self.files.items():
                (file := scratch / "model" / name).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
            yield scratch / "model"


def read_arrays(folder: Path, prefix: str) -> dict[str, Any]:
    """The weights whose names start so, by the rest of their names."""
    with safe_open(folder / WEIGHTS, "numpy") as file:
        names = list(file.keys())
        return {name.removeprefix(prefix): file.get_tensor(name) for name in names if name.startswith(prefix)}


def types_of(folder: Path, prefix: str) -> set[str]:
    """Of those weights, as safetensors names them."""
    with safe_open(folder / WEIGHTS, "numpy") as file:
        names = list(file.keys())
        return {file.get_slice(name).get_dtype() for name in names if name.startswith(prefix)}
