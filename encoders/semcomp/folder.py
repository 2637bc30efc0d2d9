"""The model folder: everything that a model needs, and no pickle."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from semcomp import __version__
from semcomp.card import model_card
from semcomp.errors import UserError
from semcomp.files import published, read_versioned, write_json
from semcomp.model import Blueprint, Model
from semcomp.parsers.parser import Parser
from semcomp.registry import PARSERS, WORDS, Part

FORMAT_VERSION = 1


def save_model(model: Model, folder: Path) -> None:
    """Write the folder whole, in place of any model that was there."""
    if folder.exists() and not (folder.is_dir() and _only_a_model(folder)):
        raise UserError(f"{folder} holds something other than a model; save into a new folder.")
    with published(folder) as draft:
        draft.mkdir()
        model.backbone.words.save(draft)
        if model.parser:
            (draft / "parser").mkdir()
            model.parser.save(draft / "parser")
        weights = {name: weight.cpu().contiguous() for name, weight in model.state_dict().items()}
        (draft / "weights.safetensors").write_bytes(save(weights))
        (draft / "README.md").write_text(model_card(model), encoding="utf-8")
        files = sorted({"config.json", *(path.name for path in draft.iterdir())})
        config = {"semcomp_version": __version__, "model": asdict(model.blueprint), "about": model.about}
        write_json(draft / "config.json", {"format_version": FORMAT_VERSION, **config, "files": files})


def _only_a_model(folder: Path) -> bool:
    present = {path.name for path in folder.iterdir()}
    try:
        return not present or present <= set(read_config(folder)[1].get("files", ()))
    except UserError:
        return False


def read_config(path: str | PathLike[str]) -> tuple[Path, dict[str, Any]]:
    """The model folder at `path`, or in the run folder at `path`, and its `config.json`."""
    for folder in (Path(path).expanduser(), Path(path).expanduser() / "model"):
        if (folder / "config.json").is_file():
            return folder, read_versioned(folder / "config.json", FORMAT_VERSION)
    raise UserError(f"{path} is not a model folder, for it has no config.json; give the DIR/model of a finished run.")


@contextmanager
def _whole(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError, KeyError, TypeError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise UserError(f"The model in {folder} is incomplete or damaged ({cause}); copy it again.") from None


def load_parser(path: str | PathLike[str]) -> tuple[Part, Parser] | None:
    """A model folder's parser and its settings, if it has one."""
    folder, config = read_config(path)
    with _whole(folder):
        if (part := config["model"]["parser"]) is None:
            return None
        parser: Parser = PARSERS.build(part)
        parser.restore(folder / "parser")
    return part, parser


def load_model(path: str | PathLike[str]) -> Model:
    folder, config = read_config(path)
    found = load_parser(folder)
    with _whole(folder), torch.random.fork_rng(devices=[]):
        blueprint = Blueprint(**config["model"])
        kind, settings = WORDS.resolve(blueprint.words)
        model = Model(blueprint, kind.load(settings, folder), found[1] if found else None)
        model.load_state_dict(load_file(folder / "weights.safetensors"))
        model.about = config["about"]
    return model
