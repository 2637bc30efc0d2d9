"""The share of texts that a model abstains on: in its own language, and in each of SIB-200's dev sets.

python benchmarks/abstention.py [LANGUAGE…]    `starter`, and `table/classify` on Banking77 and on those of SIB-200

`table/classify` learns from the dev rows that it is given, so it gets none: Banking77's are a tenth of train.
"""

import json
import re
import sys
import tempfile
from collections.abc import Collection

import pandas as pd

import semcomp
from labelled_sets import DATA, banking77
from semcomp.io.files import read_lines
from semcomp.model import Model
from semcomp_platform import run


def lost(model: Model, texts: Collection[str]) -> str:
    reasons = model.unreadable([model.tokenizer(text)[0] for text in texts])
    return f"{sum(map(bool, reasons))} of {len(texts)}"


def sib200(language: str, split: str) -> pd.DataFrame:
    return pd.read_csv(next(DATA.glob(f"sib200/{language}/{split}.csv*")))[["text", "label"]]


def classifier(rows: pd.DataFrame) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        return run("table/classify", f"{folder}/run", source=rows, preset="quick", no_test=True, progress=False).model


def report(name: str, model: Model, dev: Collection[str]) -> None:
    others = {folder.name: lost(model, sib200(folder.name, "dev")["text"]) for folder in sorted(DATA.glob("sib200/*"))}
    print(json.dumps({"model": name, "own dev": lost(model, dev), "sib200": others}), flush=True)


if __name__ == "__main__":
    trees = read_lines(next(DATA.glob("sst/trees/dev.txt*")))
    report("starter", semcomp.load("starter"), [" ".join(re.findall(r" ([^()]+)\)", tree)) for tree in trees])
    rows = banking77()["train"].sample(frac=1, random_state=0)
    report("banking77", classifier(rows[1000:]), rows["text"][:1000])
    for language in sys.argv[1:]:
        report(language, classifier(sib200(language, "train")), sib200(language, "dev")["text"])
