"""A warm start: copying a base model's weights into an untrained model."""

import logging

from semcomp.config import ComponentSpec
from semcomp.errors import UserError
from semcomp.model import Model
from semcomp.serialization.config import read_config
from semcomp.serialization.reference import find_model
from semcomp.text.hashing.overlap import union
from semcomp_platform.recipes.base_model import find_base_model
from semcomp_platform.registry import CORPORA

log = logging.getLogger(__name__)


def check_base_model(path: str, encoder: ComponentSpec, words: ComponentSpec) -> None:
    """Refuse, all at once, the settings under which the base model's weights would not fit."""
    base = find_base_model(path)
    if not base.gives_words_alone(encoder, words) and (conflicts := base.conflicts(encoder, words)):
        listed = ", and ".join(f"{key}={theirs}, not {ours}" for key, (theirs, ours) in conflicts.items())
        these = "these settings" if len(conflicts) > 1 else "that setting"
        raise UserError(f"The model in {path} has {listed}; leave {these} out, and start_from takes the model's own.")


def is_private(path: str) -> bool:
    """Whether the base model learned from a user's text. An earlier release's says so only by its corpus."""
    about = {} if (found := find_model(path)).is_baseline else read_config(found.where)[1]["about"]
    corpus = about.get("data", {}).get("corpus", {}).get("name")
    of_user = corpus and (corpus not in CORPORA.built_in or CORPORA.find(corpus).public == "never")
    return bool(about.get("private") or of_user)


def start_from(path: str, model: Model) -> None:
    """Copy the encoder's weights, and the vectors of the words that it learned with. Most tasks start afresh."""
    base, config = find_base_model(path), model.config
    theirs, ours = base.backbone.words.size, model.backbone.words.size
    size = {"size": ours} if "size" in config.words else {}
    check_base_model(path, config.encoder, config.words)
    if config.words["name"] == base.words["name"] and theirs != ours:
        raise UserError(f"The model in {path} has words.size={theirs}, not {ours}; set that to start from it.")
    if not (words_alone := base.gives_words_alone(config.encoder, config.words | size)):
        base.copy_encoder(model.backbone.encoder)
        if base.task is not None:
            model.task.adopt(base.task)
    model.backbone.words.adopt(base.backbone.words)
    model.seen = None if base.seen is None or model.seen is None else union(base.seen, model.seen)
    log.info(f"Starting from the {'word vectors' if words_alone else 'encoder'} in {path}")
