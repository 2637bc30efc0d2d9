"""Starting a model from the encoder of another."""

import logging

from semcomp.config import ComponentSpec
from semcomp.errors import UserError
from semcomp.model import Model
from semcomp.text.overlap import union
from semcomp_platform.recipes.donor import find_donor

log = logging.getLogger(__name__)


def check_donor(path: str, encoder: ComponentSpec, words: ComponentSpec) -> None:
    """Refuse, all at once, the settings under which the donor's weights would not fit."""
    donor = find_donor(path)
    if not donor.gives_words_alone(encoder, words) and (conflicts := donor.conflicts(encoder, words)):
        listed = ", and ".join(f"{key}={theirs}, not {own}" for key, (theirs, own) in conflicts.items())
        these = "these settings" if len(conflicts) > 1 else "that setting"
        raise UserError(f"The model in {path} has {listed}; leave {these} out, and start_from takes the model's own.")


def start_from(path: str, model: Model) -> None:
    """Copy the encoder's weights, and the vectors of the words that it learned with. The task starts afresh."""
    donor, config = find_donor(path), model.config
    size = {"size": model.backbone.words.size} if "size" in config.words else {}
    check_donor(path, config.encoder, config.words)
    if (
        config.words["name"] == donor.words["name"]
        and (width := donor.backbone.words.size) != model.backbone.words.size
    ):
        raise UserError(
            f"The model in {path} has words.size={width}, not {model.backbone.words.size}; set that to start from it."
        )
    if not (words_alone := donor.gives_words_alone(config.encoder, config.words | size)):
        donor.copy_encoder(model.backbone.encoder)
    model.backbone.words.adopt(donor.backbone.words)
    model.seen = None if donor.seen is None or model.seen is None else union(donor.seen, model.seen)
    log.info(f"Starting from the {'word vectors' if words_alone else 'encoder'} in {path}")
