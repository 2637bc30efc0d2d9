"""Opening a model folder."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from semcomp.config import ComponentSpec
from semcomp.errors import needing_memory
from semcomp.inference import coverage
from semcomp.inference.calibration import of_letters
from semcomp.inference.precision import Precision, default_precision
from semcomp.io.paths import AnyPath, Location
from semcomp.model import Model
from semcomp.models.compiled_path import compiles
from semcomp.parsers.parser import Parser
from semcomp.registry import PARSERS, TASKS, TRAINED, WORDS
from semcomp.serialization.config import (
    SHARES,
    ModelConfig,
    read_config,
    read_train_hashes,
    shipped_digest,
    shipped_folder,
)
from semcomp.serialization.folder import WEIGHTS, WORDS_PREFIX, read_folder
from semcomp.text import columns, overlap


def _parser(folder: Path, config: dict[str, Any]) -> Parser | None:
    if config["model"]["parser"] is None:
        return None
    parser: Parser = PARSERS.build(config["model"]["parser"])
    parser.restore(folder / "parser")
    return parser


def load_parser(path: Location) -> tuple[ComponentSpec, Parser] | None:
    """A model folder's parser and its settings, if it has one; or the model itself, if it is one."""
    return read_folder(path, _parser_and_settings)


def _parser_and_settings(folder: Path, config: dict[str, Any]) -> tuple[ComponentSpec, Parser] | None:
    if TASKS.find(config["model"]["task"]["name"]).parses:
        (itself := PARSERS.build(TRAINED)).restore(folder)
        return PARSERS.complete(TRAINED), itself
    return (config["model"]["parser"], parser) if (parser := _parser(folder, config)) else None


def open_model(path: Location, device: str = "cpu", precision: Precision | None = None) -> Model:
    """For inference. `auto` is int16 for the shipped models; one that has no int16 path stays in float32."""
    folder, precision = read_config(path)[0], precision or default_precision()
    with needing_memory(f"the model in {folder}"):
        model = load_model(folder).to(device)
    if compiles(model.backbone) and (precision == "int16" or (precision == "auto" and shipped_digest(folder))):
        model.precision = "int16"
    return model


def load_model(path: Location) -> Model:
    stored = read_config(path)[0]
    return read_folder(stored, partial(_model, stored))


def _word_weights(folder: Path, config: dict[str, Any]) -> dict[str, torch.Tensor]:
    return {name: weight for name, weight in load_file(folder / WEIGHTS).items() if name.startswith(WORDS_PREFIX)}


def _model(stored: AnyPath, folder: Path, config: dict[str, Any]) -> Model:
    """`folder` may be a copy of `stored`, without what lies beside that."""
    with torch.random.fork_rng(devices=[]):
        kind, settings = WORDS.resolve(config["model"]["words"])
        of_words = shipped_folder(config[SHARES]) if SHARES in config else folder
        shared = read_folder(of_words, _word_weights) if SHARES in config else {}
        model = Model(ModelConfig(**config["model"]), kind.load(settings, of_words), _parser(folder, config))
        for part in model.parts_with_files():
            part.restore(folder)
        weights = load_file(folder / WEIGHTS) | shared
        packed = {
            name.removeprefix(WORDS_PREFIX): weights.pop(name) for name in [*weights] if name.startswith(WORDS_PREFIX)
        }
        weights |= {WORDS_PREFIX + name: weight for name, weight in model.backbone.words.unpacked(packed).items()}
        model.load_state_dict(weights)
        model.about = config["about"]
        model.columns = columns.Columns.load(folder) if columns.FILE in config["files"] else None
        model.seen = read_train_hashes(folder if overlap.FILE in config["files"] else stored, config)
        model.coverage = coverage.Coverage.load(folder) if coverage.FILE in config["files"] else _by_letters(model)
    return model


def _by_letters(model: Model) -> coverage.Coverage | None:
    """For a model that was stored without its coverage. An encoder that reads spelling may be multilingual."""
    if not {"labels", "pairs"} & model.abilities or model.backbone.encoder.reads_spelling:
        return None
    rows = model.about.get("data", {}).get("rows", {}).get("train", 0)
    return of_letters("".join(part.trained_letters() for part in model.components), rows)
