"""SHA-256 of all that decides a model's answers, kept under `checksums` in its `config.json`.

Cards are left out, as is any file that came later, and of `config.json` itself all but the `model`.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

from semcomp.errors import UserError
from semcomp.io.hashes import sha256
from semcomp.io.paths import sizes

KEY = "checksums"


def of_settings(model: Any) -> str:
    """As they will be read back, so that the file's layout and the order of its keys do not count."""
    return hashlib.sha256(json.dumps(json.loads(json.dumps(model)), sort_keys=True).encode()).hexdigest()


def checksums_of(folder: Path, model: Any) -> dict[str, Any]:
    files = [file for file in sorted(sizes(folder)) if file.name != "README.md" and file != folder / "config.json"]
    return {
        "model": of_settings(model),
        "files": {file.relative_to(folder).as_posix(): sha256(file) for file in files},
    }


def verify(folder: Path, config: dict[str, Any], shown: object, only: Iterable[str] | None = None) -> None:
    """Refuse a folder, known to the user as `shown`, that is not as it was written. One with no checksums passes."""
    if KEY in config and (fault := _fault(folder, config, only)):
        raise UserError(
            f"The model in {shown} is incomplete or damaged ({fault}); copy it again or, if you changed it on "
            f'purpose, delete "{KEY}" from its config.json.'
        )


def _fault(folder: Path, config: dict[str, Any], only: Iterable[str] | None) -> str | None:
    stored = config[KEY]
    if not (isinstance(stored, dict) and isinstance(files := stored.get("files"), dict)):
        return "config.json has checksums that cannot be read"
    if stored.get("model") != of_settings(config.get("model")):
        return "the model's settings in config.json do not match their checksum"
    for name in files if only is None else only:
        if (path := PurePosixPath(name)).is_absolute() or ".." in path.parts or not (folder / name).is_file():
            return f"{name} is missing"
        if sha256(folder / name) != files.get(name):
            return f"{name} does not match its checksum"
    return None
