"""Opening a model folder."""

from functools import partial
from pathlib import Path
from typing import Any

from semcomp.config import ComponentSpec
from semcomp.errors import has_torch, needing_memory, require_torch
from semcomp.inference.abstention import coverage
from semcomp.inference.abstention.calibration import of_letters
from semcomp.inference.precision import Precision, default_precision
from semcomp.inference.stored.model import StoredModel, has_stored_form
from semcomp.io.paths import AnyPath, Location
from semcomp.model import Model
from semcomp.parsers.parser import Parser
from semcomp.registry import PARSERS, TASKS, TOKENIZERS, TRAINED
from semcomp.serialization.config import ModelConfig, read_config, read_train_hashes, shipped_digest
from semcomp.serialization.folder import read_folder
from semcomp.text import columns
from semcomp.text.hashing import overlap


def load_parser(path: Location) -> tuple[ComponentSpec, Parser] | None:
    """A model folder's parser and its settings, if it has one; or the model itself, if it is one."""
    return read_folder(path, _parser_and_settings)


def _parser_and_settings(folder: Path, config: dict[str, Any]) -> tuple[ComponentSpec, Parser] | None:
    from semcomp.tasks.network import read_parser

    if TASKS.find(config["model"]["task"]["name"]).parses:
        (itself := PARSERS.build(TRAINED)).restore(folder)
        return PARSERS.complete(TRAINED), itself
    return (config["model"]["parser"], parser) if (parser := read_parser(folder, config)) else None


def open_model(path: Location, device: str = "cpu", precision: Precision | None = None) -> Model:
    """For inference, and without PyTorch if the compiled path serves. A model that has none stays in float32.

    `auto` is int16 for the shipped models, and where PyTorch is not installed.
    """
    stored, precision = read_config(path)[0], precision or default_precision()
    if precision == "auto" and shipped_digest(stored):
        precision = "int16"
    with needing_memory(f"the model in {stored}"):
        return read_folder(stored, partial(_model, stored, precision)).to(device)


def load_model(path: Location) -> Model:
    """In PyTorch and in float32, as for training."""
    stored = read_config(path)[0]
    return read_folder(stored, partial(_model, stored, "float32"))


def _model(stored: AnyPath, precision: Precision, folder: Path, config: dict[str, Any]) -> Model:
    """`folder` may be a copy of `stored`, without what lies beside that."""
    settings = ModelConfig(**config["model"])
    tokenizer = TOKENIZERS.build(settings.tokenizer)
    parts: Any = None
    if precision != "float32" and has_stored_form(folder, config):
        parts = StoredModel(folder, config, tokenizer)
        if precision == "auto" and not (parts.exact or has_torch()):
            precision = "int16"
        if precision == "auto" and not (parts.exact or parts.head()):
            parts = None
    if parts is None:
        require_torch(f"The model in {stored}" + (", in float32," if precision == "float32" else ""))
        from semcomp.tasks.network import Network

        parts = Network.read(folder, config, tokenizer)
        precision = "int16" if precision == "int16" and parts.compiles else "float32"
    model = Model.of_parts(settings, tokenizer, parts, precision)
    model.about = config["about"]
    model.columns = columns.Columns.load(folder) if columns.FILE in config["files"] else None
    if shipped_digest(stored):
        model.shipped = stored.name
    else:
        model.seen = read_train_hashes(folder if overlap.FILE in config["files"] else stored, config)
    model.coverage = coverage.Coverage.load(folder) if coverage.FILE in config["files"] else _by_letters(model, parts)
    return model


def _by_letters(model: Model, parts: Any) -> coverage.Coverage | None:
    """For a model that was stored without its coverage. An encoder that reads spelling may be multilingual."""
    if not {"labels", "pairs"} & model.abilities or (model.is_built and model.backbone.encoder.reads_spelling):
        return None
    rows = model.about.get("data", {}).get("rows", {}).get("train", 0)
    return of_letters("".join(part.trained_letters() for part in parts.components), rows)
