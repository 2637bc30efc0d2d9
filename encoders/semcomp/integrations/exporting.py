"""What the kinds of export share: a new folder, and a check against the model's own vectors."""

import logging
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy, deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from semcomp import __version__
from semcomp.embeddings.table import WordTable
from semcomp.errors import UserError
from semcomp.inference.embedder import vectors_or_zeros
from semcomp.io.atomic import atomic_write
from semcomp.io.files import write_json
from semcomp.io.paths import Location, as_path
from semcomp.model import Model
from semcomp.registry import TOKENIZERS
from semcomp.text.tokens import ONE_PASS

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
TOLERANCE = 1e-4
"""The largest error allowed, relative to the largest magnitude in the model's own results."""

LIGHT_INSTALL = "run it without PyTorch from the light install"

log = logging.getLogger(__name__)


@contextmanager
def new_folder(out: Location) -> Iterator[Path]:
    with atomic_write(as_path(out)) as draft:
        draft.mkdir()
        yield draft


def require_new(out: Location) -> None:
    if (target := as_path(out)).exists() and (target.is_file() or any(target.iterdir())):
        raise UserError(f"{out} exists; export into a new folder.")


def partial_export(why: str, remedy: str = "use the model itself") -> UserError:
    return UserError(f"The export would lack the classifier, {why}; {remedy}, or pass --encoder-only for its vectors.")


def without_hashed(model: Model) -> tuple[Model, dict[str, Any]]:
    """The model as an export has it, for no tokenizer file can hash a word; and what the manifest says of that."""
    if not (model.backbone.words.salts or model.backbone.words.hashes_unknown):
        return model, {}
    words, said = (readable := deepcopy(model)).backbone.words, dict[str, Any]()
    is_table = isinstance(words, WordTable)
    if words.salts:
        count, fate = words.drop_hashed(), "are unknown" if is_table else "are left to their pieces"
        note = (
            f"The model finds {count:,} rare words of its training text by their hashes. Here they {fate}, so a text "
            "that has one gets another vector than the model's."
        )
        said["rare_words"] = {"count": count, "note": note}
    if words.hashes_unknown:
        words.hashes_unknown = False
        which = "an unknown word with a character beyond ASCII" if is_table else "a word that its pieces cannot spell"
        fate = "all such words have one vector" if is_table else "unknown characters are dropped, or share one vector"
        note = (
            f"The model gives {which}, such as an emoji, a vector from its hash. An export cannot hash, so here "
            f"{fate}, and a text that has one gets another vector than the model's."
        )
        said["unknown_words"] = {"hashed": False, "note": note}
    for entry in said.values():
        log.info(entry["note"])
    return readable, said


def in_one_pass(model: Model) -> tuple[Model, dict[str, Any]]:
    """The model as a graph has it, which has no loop over a document's windows; and what the manifest says of that."""
    if not model.tokenizer.reads_documents:
        return model, {}
    short = copy(model)
    short.config = replace(model.config, tokenizer=model.config.tokenizer | {"max_tokens": ONE_PASS})
    short.tokenizer = TOKENIZERS.build(short.config.tokenizer)
    note = (
        f"The model reads whole documents. The graph reads a text's first {ONE_PASS} words alone, so a longer text "
        "gets other results than the model's."
    )
    log.info(note)
    return short, {"documents": {"exported": False, "note": note}}


def trial_texts(entries: Sequence[str], longest: int) -> list[str]:
    """From none to `longest` of the model's own words, and spellings that the normaliser changes."""
    chance = random.Random(0)
    return [
        *(" ".join(chance.choices(entries or ["a"], k=min(length, longest))) for length in (0, 1, 2, 5, 17, longest)),
        "Don’t say the café’s 3.5 unputdownable “films” were NOT good: ☃!",
        "It isnt <b>a ﬁne</b>\u200b_ﬁlm_, did'nt end &amp; was dull/bad!!!!!!",
        "good🍕 ba₿d 👍🏽🇬🇧🇫🇷 -------- isn´t",
    ]


def in_float32(model: Model) -> Model:
    (exact := copy(model)).precision = "float32"
    return exact


def exact_vectors(model: Model, texts: Sequence[str]) -> NDArray[np.float32]:
    return vectors_or_zeros(in_float32(model), texts)


def checked_difference(found: ArrayLike, expected: NDArray, what: str) -> float:
    difference = float(np.abs(np.array(found) - expected).max() / (np.abs(expected).max() or 1))
    if not difference <= TOLERANCE:
        raise UserError(
            f"The exported {what} differ from the model's by {difference:.2g} of their size, so nothing was written; "
            "check that the model's are finite, or else upgrade torch, tokenizers and onnxruntime."
        )
    return difference


def write_manifest(folder: Path, model: Model, details: dict[str, Any]) -> dict[str, Any]:
    """Call it last, for it lists the other files."""
    manifest = {
        "format_version": FORMAT_VERSION,
        "semcomp_version": __version__,
        "encoder": model.config.encoder["name"],
        "size": model.size,
        **details,
        "files": sorted([MANIFEST, *(file.name for file in folder.iterdir())]),
    }
    write_json(folder / MANIFEST, manifest)
    return manifest
