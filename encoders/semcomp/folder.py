"""The model folder: everything that a model needs, and no pickle."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from semcomp import __version__, seen
from semcomp.card import model_card
from semcomp.errors import UserError
from semcomp.files import write_json
from semcomp.folder_config import FORMAT_VERSION, read_config, read_seen
from semcomp.model import Blueprint, Model
from semcomp.parsers.parser import Parser
from semcomp.publish import UNFINISHED, published
from semcomp.registry import PARSERS, TASKS, TRAINED, WORDS, Part
from semcomp.storage import Location, Place, local_copy
from semcomp.tasks.task import Task
from semcomp.text.known import Known

_WORDS = "backbone.words."


def save_model(model: Model, folder: Place) -> None:
    """Write the folder whole, in place of any model that was there."""
    if folder.exists() and not (folder.is_dir() and _only_a_model(folder)):
        raise UserError(f"{folder} holds something other than a model; save into a new folder.")
    with published(folder) as draft:
        draft.mkdir()
        model.backbone.words.save(draft)
        for keeper in _keepers(model):
            keeper.save(draft)
        if model.parser:
            (draft / "parser").mkdir()
            model.parser.save(draft / "parser")
        weights = model.state_dict() | {_WORDS + name: own for name, own in model.backbone.words.packed().items()}
        (draft / "weights.safetensors").write_bytes(save({name: weights[name].cpu().contiguous() for name in weights}))
        if model.seen is not None:
            np.save(draft / seen.FILE, model.seen)
        (draft / "README.md").write_text(model_card(model), encoding="utf-8")
        files = sorted({"config.json", *(path.name for path in draft.iterdir())})
        config = {"semcomp_version": __version__, "model": asdict(model.blueprint), "about": model.about}
        write_json(draft / "config.json", {"format_version": FORMAT_VERSION, **config, "files": files})


def _keepers(model: Model) -> list[Known | Task]:
    """The parts that may have files of their own."""
    return [known, model.task] if (known := model.backbone.encoder.known) else [model.task]


def _only_a_model(folder: Place) -> bool:
    present = {path.name for path in folder.iterdir()}
    try:
        return not present or UNFINISHED in present or present <= set(read_config(folder)[1].get("files", ()))
    except UserError:
        return False


@contextmanager
def _whole(folder: Place) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError, KeyError, TypeError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise UserError(f"The model in {folder} is incomplete or damaged ({cause}); copy it again.") from None


def _parser(folder: Path, config: dict[str, Any]) -> Parser | None:
    if config["model"]["parser"] is None:
        return None
    parser: Parser = PARSERS.build(config["model"]["parser"])
    parser.restore(folder / "parser")
    return parser


def load_parser(path: Location) -> tuple[Part, Parser] | None:
    """A model folder's parser and its settings, if it has one; or the model itself, if it is one."""
    folder, config = read_config(path)
    with local_copy(folder) as copy, _whole(folder):
        if TASKS.find(config["model"]["task"]["name"]).parses:
            (itself := PARSERS.build(TRAINED)).restore(copy)
            return PARSERS.complete(TRAINED), itself
        return (config["model"]["parser"], parser) if (parser := _parser(copy, config)) else None


def load_model(path: Location) -> Model:
    folder, config = read_config(path)
    with local_copy(folder) as copy, _whole(folder), torch.random.fork_rng(devices=[]):
        blueprint = Blueprint(**config["model"])
        kind, settings = WORDS.resolve(blueprint.words)
        model = Model(blueprint, kind.load(settings, copy), _parser(copy, config))
        for keeper in _keepers(model):
            keeper.restore(copy)
        weights = load_file(copy / "weights.safetensors")
        stored = {name.removeprefix(_WORDS): weights.pop(name) for name in list(weights) if name.startswith(_WORDS)}
        model.load_state_dict(weights | {_WORDS + k: v for k, v in model.backbone.words.unpacked(stored).items()})
        model.about, model.seen = config["about"], read_seen(copy, config)
    return model
