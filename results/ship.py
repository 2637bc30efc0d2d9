"""Makes a student's or a matcher's run one of the package's models.

python results/ship.py RUN NAME

A student goes without WordNet's antonyms and synonyms, which serve only to make contrast pairs. WordNet's notice stays.
A matcher goes without its words, which must be those of starter-embed-2, and without the hashes that that one has.
Either takes the newest normaliser. A name has a fixed digest, so other weights need another name; add that to
`SHIPPED`, with the digest that this prints.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import semcomp
from semcomp.io.files import digest
from semcomp.io.paths import sizes
from semcomp.lexical.thesaurus import Thesaurus
from semcomp.model import Model
from semcomp.registry import NEWEST_NORMALIZER, NORMALIZER
from semcomp.serialization.saving import save_model

TERMS = (
    "under the Apache License 2.0. As SNLI is under CC BY-SA 4.0, share this model, or one made from it, under those "
    "terms and with the credits below. No sentence of a dev, test or stress set that semcomp scores on was among its "
    "training sentences."
)
BASE = "starter-embed-2"


def ship_student(model: Model, folder: Path) -> None:
    model.task.know(Thesaurus(notice=model.task.thesaurus.notice))
    model.about["description"] = f"A student that comes with semcomp. Its teacher is {TERMS}"
    model.save(folder)


def ship_matcher(model: Model, folder: Path) -> None:
    base = semcomp.load(BASE)
    ours, theirs = model.backbone.words, base.backbone.words
    if ours.rows != theirs.rows or not torch.equal(ours.table.weight, theirs.table.weight):
        sys.exit(f"This model's words are not those of {BASE}; train it with them frozen.")
    model.seen = np.setdiff1d(model.seen, base.seen)
    model.about["description"] = (
        f"A pair model that comes with semcomp. It was made from {BASE}, whose words it shares and whose card's "
        f"credits and notice apply to it too. Its teachers are {TERMS}"
    )
    save_model(model, folder, shares=BASE)


if __name__ == "__main__":
    model = semcomp.load(sys.argv[1])
    folder = Path(__file__).parents[1] / "encoders" / "semcomp" / "pretrained" / sys.argv[2]
    if folder.exists():
        sys.exit(f"{folder.name} is there already, and people may have stored its vectors; give a new name.")
    model.config = replace(model.config, tokenizer=model.config.tokenizer | {NORMALIZER: NEWEST_NORMALIZER})
    (ship_matcher if "pairs" in model.abilities else ship_student)(model, folder)
    print(digest(sizes(folder)))
