"""Starting a model from the encoder of another."""

import logging
from typing import Any

import numpy as np

from semcomp.errors import UserError
from semcomp.loading import load_model
from semcomp.model import Model
from semcomp.registry import WORDS, ComponentSpec

_FREE = ("encoder.dropout", "encoder.pooling", "encoder.weight")
"""Settings that may differ, so long as the weights still fit."""

log = logging.getLogger(__name__)


def _require_alike(path: str, donor: Model, own: dict[str, Any], free: tuple[str, ...]) -> None:
    theirs = _settings(donor.config.encoder, donor.config.words) | {"words.size": donor.backbone.words.size}
    for key, value in theirs.items():
        if own.get(key) != value and key not in free:
            raise UserError(f"The model in {path} has {key}={value}, not {own.get(key)}; set that to start from it.")


def _settings(encoder: ComponentSpec, words: ComponentSpec) -> dict[str, Any]:
    return {f"encoder.{key}": value for key, value in encoder.items()} | {"words.name": words["name"]}


def _words_alone(donor: Model, encoder: ComponentSpec, words: ComponentSpec) -> bool:
    """The donor's encoder is left behind if its words are converted, or if it is another that has learned nothing."""
    if WORDS.find(words["name"]).converts(donor.backbone.words):
        return True
    is_bag = not donor.backbone.encoder.state_dict() and donor.config.encoder["name"] != encoder["name"]
    return is_bag and all(words.get(key) == donor.config.words.get(key) for key in ("name", "size"))


def check_donor(path: str, encoder: ComponentSpec, words: ComponentSpec) -> None:
    """As much of `start_from`'s refusals as needs no model."""
    if not _words_alone(donor := load_model(path), encoder, words):
        _require_alike(path, donor, _settings(encoder, words), (*_FREE, "words.size"))


def start_from(path: str, model: Model) -> None:
    """Copy the encoder's weights, and the vectors of the words that it learned with. The task starts afresh."""
    donor = load_model(path)
    if not (words_alone := _words_alone(donor, model.config.encoder, model.config.words)):
        own = _settings(model.config.encoder, model.config.words) | {"words.size": model.backbone.words.size}
        fits = donor.backbone.encoder.state_dict().keys() == model.backbone.encoder.state_dict().keys()
        _require_alike(path, donor, own, _FREE if fits else _FREE[:1])
        model.backbone.encoder.load_state_dict(donor.backbone.encoder.state_dict())
    model.backbone.words.adopt(donor.backbone.words)
    model.seen = None if donor.seen is None or model.seen is None else np.union1d(donor.seen, model.seen)
    log.info(f"Starting from the {'word vectors' if words_alone else 'encoder'} in {path}")
