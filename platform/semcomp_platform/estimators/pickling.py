"""A model inside a pickle: the files of its folder, which later releases migrate as they do any folder."""

from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator

from semcomp.inference.embedder import Embedder
from semcomp.io.formats import Format
from semcomp.io.paths import Location, local_copy, sizes
from semcomp.io.prefixes import with_prefix
from semcomp.io.scratch import scratch_folder
from semcomp.model import Model
from semcomp.serialization.config import shipped_digest
from semcomp.serialization.reference import find_model

STATE_FORMAT = Format()

Packed = dict[str, Any]
"""The `name` of a model that ships or is on the Hub; or else a folder's `files`, and a transformer's `prefix`."""


def packed(model: Location | Model) -> Packed:
    if isinstance(model, Model):
        with scratch_folder() as scratch:
            model.save(scratch / "model")
            return packed(scratch / "model") | {"precision": model.precision}
    found = find_model(model)
    if isinstance(found.where, str) or shipped_digest(found.where):
        return {"name": found.lasting_name}
    with local_copy(found.where) as folder:
        files = {file.relative_to(folder).as_posix(): file.read_bytes() for file in sorted(sizes(folder))}
    return {"files": files, "prefix": found.prefix}


def unpacked(model: Packed) -> Embedder:
    if "name" in model:
        return find_model(model["name"]).open()
    with scratch_folder() as scratch:
        for name, content in model["files"].items():
            (file := Path(scratch, "model", name)).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        opened: Any = find_model(with_prefix(str(scratch / "model"), model["prefix"])).open()
    if "precision" in model and model["precision"] != opened.precision:
        opened.precision = model["precision"]
    return opened


class ModelEstimator(BaseEstimator):
    """Once it is fitted, `model_` is open, and a pickle has its packed form alone."""

    model_: Any

    def _keep(self, model: Packed) -> None:
        self._packed, self.model_ = model, unpacked(model)

    def __getstate__(self) -> dict[str, Any]:
        return STATE_FORMAT.stamped({name: value for name, value in vars(self).items() if name != "model_"})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = STATE_FORMAT.upgraded(state, f"The pickled {type(self).__name__}")
        self.__dict__.update({name: value for name, value in state.items() if name != "format_version"})
        if "_packed" in state:
            self._keep(state["_packed"])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        return tags
