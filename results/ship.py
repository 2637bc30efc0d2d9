"""Makes a student's run one of the package's models.

python results/ship.py RUN NAME

It goes without WordNet's antonyms and synonyms, which serve only to make contrast pairs. WordNet's notice stays.
It takes the newest normaliser. A name has a fixed digest, so other weights need another name; add that to `SHIPPED`,
with the digest that this prints.
"""

import sys
from dataclasses import replace
from pathlib import Path

import semcomp
from semcomp.io.files import digest
from semcomp.io.paths import sizes
from semcomp.lexical.thesaurus import Thesaurus
from semcomp.registry import NEWEST_NORMALIZER, NORMALIZER

TERMS = (
    "A student that comes with semcomp. Its teacher is under the Apache License 2.0. As SNLI is under CC BY-SA 4.0, "
    "share this model, or one made from it, under those terms and with the credits below. No sentence of a dev, test "
    "or stress set that semcomp scores on was among its training sentences."
)

if __name__ == "__main__":
    model, folder = (
        semcomp.load(sys.argv[1]),
        Path(__file__).parents[1] / "encoders" / "semcomp" / "pretrained" / sys.argv[2],
    )
    if folder.exists():
        sys.exit(f"{folder.name} is there already, and people may have stored its vectors; give a new name.")
    model.task.know(Thesaurus(notice=model.task.thesaurus.notice))
    model.about["description"] = TERMS
    model.config = replace(model.config, tokenizer=model.config.tokenizer | {NORMALIZER: NEWEST_NORMALIZER})
    model.save(folder)
    print(digest(sizes(folder)))
